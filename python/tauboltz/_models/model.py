"""What all models share. Parameters are plain arrays, copied to the engine for each call."""

from __future__ import annotations

import copy
import math
import warnings
import zlib
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from tauboltz import _checks, _engine, _storage
from tauboltz._cluster import Cluster
from tauboltz._context import Context
from tauboltz._errors import BiasWarning
from tauboltz._models import resampling, sampling
from tauboltz._models.encoding import Encoded
from tauboltz._models.parameters import check_finite, finite_array
from tauboltz._models.sites import Sites, check_given
from tauboltz._types import Array, Doubles, FilePath, Floats

LEAST_WORTH = 0.5  # Of their number, below which samples come with a warning.
N_STAND_INS = 512
MOST_DEFAULT_L2 = 0.003  # So that a few short rows, such as bars-and-stripes, can be learnt.


class Model:
    """What `RBM`, `BoltzmannMachine` and `EBM` share. For an energy of your own, use `EBM`.

    Attributes:
        metadata: Whatever JSON can hold, saved with the model. `train` notes the data's
            "columns", "alphabet" and "image_shape" here.
    """

    def __init__(self, arrays: dict[str, Floats]) -> None:
        self._arrays = arrays
        self._is_fresh = True
        # Fields of the training data's independent discrete sites.
        self._base: Floats | None = None
        # The means of the visible units in each cluster of the training data.
        self._clusters: Floats | None = None
        self.metadata: dict[str, Any] = {}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # joblib hands large arrays to its workers as read-only memory maps.
        arrays = {name: np.array(array) for name, array in state["_arrays"].items()}
        vars(self).update({"_clusters": None} | state, _arrays=arrays)

    @property
    def n_visible(self) -> int:
        """The number of columns of the data."""
        return self._sites().count

    @property
    def visible(self) -> str:
        """The type of the visible units."""
        return self._sites().kind

    def free_energy(self, X: Any, *, n_threads: int | None = None) -> Doubles:
        """Return minus the log of each row's unnormalised probability or density."""
        context, engine, sites = Context(0, n_threads), self._to_engine(), self._sites()
        tables = self._encode(X).complete_tables("a free energy")
        log_weights = [_engine.log_weights(engine, table, context.call()) for table in tables]
        return sites.log_scale - np.concatenate(log_weights)

    def gibbs(
        self, X: Any, n_sweeps: int = 1, *, seed: int | None = None, n_threads: int | None = None
    ) -> Floats:
        """Return the states that chains reach from the rows of `X` after `n_sweeps` sweeps."""
        n_sweeps = _checks.integer("n_sweeps", n_sweeps)
        context, engine, data = Context(seed, n_threads), self._to_engine(), self._encode(X)
        self._tune_kernel(engine, context)
        return data.sites.restore(sampling.advance(engine, data, n_sweeps, context))

    def sample(
        self,
        n_samples: int = 1,
        *,
        given: ArrayLike | None = None,
        max_seconds: float | None = None,
        comm: Any = None,
        seed: int | None = None,
        n_threads: int | None = None,
        progress: bool | None = None,
    ) -> Floats:
        """Draw visible states.

        Draws are exact and independent where the states can be enumerated. Otherwise chains are
        annealed from a base near each mode and chosen by their weights, so that the modes come in
        the model's own shares. Where `given` leaves too many free sites to enumerate, chains are
        annealed from one base, and their shares of the modes are only approximate.

        Args:
            n_samples: The number of rows to return.
            given: One row, or `n_samples` rows, of values to hold fixed. NaN marks a free site.
            max_seconds: The most work for annealing with no `given`, counted as in
                `log_likelihood`. By default 4, and 8 more for each thousand samples, up to 60.
            comm: An mpi4py communicator whose ranks all make this call and share the work.
            seed: Fixes the result.
            n_threads: By default, every CPU that the process may use.
            progress: Whether to show a bar. By default, in a long wait on a terminal or in a
                notebook.

        Warns:
            BiasWarning: If the samples are worth fewer than half as many independent draws.
        """
        sites = self._sites()
        n_samples = _checks.integer("n_samples", n_samples, 1, 2**33 // sites.count)
        if max_seconds is not None:
            max_seconds = _checks.positive("max_seconds", max_seconds)
        context = Context(seed, n_threads, comm, progress)
        with context.cluster.ending_together():
            self._check_shared(context.cluster)
            engine = self._to_engine()
            if given is None:
                return sites.restore(self._draw(engine, n_samples, max_seconds, context))
            _checks.like_training("given", given, self.metadata)
            fixed = check_given(sites, given, n_samples)
            drawn = sampling.draw_given(self, engine, n_samples, sites.convert(fixed), context)
        return np.where(np.isnan(fixed), sites.restore(drawn), fixed)

    def _draw(
        self, engine: _engine.Model, n_samples: int, seconds: float | None, context: Context
    ) -> Floats:
        if sampling.can_enumerate(engine, self._log2_states(), 2 + n_samples * 1e-4):
            with context.showing("sampling", 2 * 2 ** self._log2_states() * context.cluster.size):
                return _engine.exact_sample(engine, n_samples, None, context.local_call())
        seconds = seconds or resampling.default_seconds(engine, n_samples)
        anchors = self._stand_ins(engine, context)
        states, worth = resampling.draw(engine, anchors, n_samples, seconds, context)
        if worth < LEAST_WORTH * n_samples and context.cluster.rank == 0:
            message = (
                f"the {n_samples:,} samples are worth about {worth:,.0f} independent draws, so "
                f"their shares of the modes are only as precise as that; raise max_seconds from "
                f"{seconds:.2g} for more"
            )
            warnings.warn(message, BiasWarning, stacklevel=3)
        return states

    def copy(self) -> Self:
        """Return a model with its own copy of the parameters."""
        other = copy.copy(self)
        other.metadata = copy.deepcopy(self.metadata)
        return other

    def save(self, path: FilePath) -> None:
        """Write the model to an .npz file, which replaces `path` only once it is whole."""
        for name, array in self._arrays.items():
            check_finite(name, array)
        _storage.write(path, self._header(), self._stored())

    # What each kind of model provides.

    def _describe(self) -> dict[str, Any]:
        """Return the kind and shape of the model, as JSON holds them."""
        raise NotImplementedError

    @classmethod
    def _rebuild(cls, description: Mapping[str, Any], arrays: Mapping[str, Array]) -> Model:
        """Return a model of the kind and shape in a file."""
        raise NotImplementedError

    def _sites(self) -> Sites:
        raise NotImplementedError

    def _new_engine(self) -> _engine.Model:
        raise NotImplementedError

    def _initialise(self, data: Encoded) -> None:
        """Start from the independent-unit model of the data."""

    def _log2_states(self) -> float:
        """Return the log of the number of terms in the exact partition function."""
        sites = self._sites()
        return sites.log2_states(sites.count)

    def _has_closed_form(self) -> bool:
        return False

    def _to_public(self, block: Floats, name: str) -> Floats:
        """Return a view of an engine block in the layout of the attribute."""
        return block

    def _own_anchors(self, engine: _engine.Model, context: Context) -> _engine.Table:
        """Return rough draws that stand in for data, and set the base that tempering leads to.

        For discrete sites it is the training data's, or else uniform: one fitted to the draws would
        favour whichever mode they happened to fall into.
        """
        if self._base is not None:
            _engine.calibrate_to_fields(engine, self._base.T.ravel(), context.local_call())
        return sampling.rough_draws(engine, 50, context)

    def _stand_ins(self, engine: _engine.Model, context: Context) -> _engine.Table | None:
        """Set the base, and return rows like the training data's if the model knows of any."""
        if self._clusters is None:
            rough = self._own_anchors(engine, context)
            return None if self._base is None else rough
        rows = _engine.draw_around(engine, self._cluster_means(), N_STAND_INS, context.local_call())
        anchors = _engine.Table.of_values(rows)
        _engine.calibrate(engine, anchors, context.local_call())
        return anchors

    def _cluster_means(self) -> Floats:
        """Return the clusters in the engine's order of units."""
        clusters = np.asarray(self._clusters)
        return np.moveaxis(clusters, 1, -1).reshape(len(clusters), -1)

    def _tune_kernel(self, engine: _engine.Model, context: Context) -> None:
        """Make plain chains ready to run. Gibbs sampling has nothing to tune."""

    def _default_rate(self, n_rows: float) -> float:
        """Return Adam's first rate, for that effective number of rows."""
        raise NotImplementedError

    def _default_l2(self, n_rows: float) -> float:
        """Return the penalty of a prior on the weights, which more rows outweigh."""
        return min(self._uncapped_l2(n_rows), MOST_DEFAULT_L2)

    def _uncapped_l2(self, n_rows: float) -> float:
        prior = max(2, 8 * math.sqrt(self.n_visible / n_rows))
        prior *= math.sqrt((self._sites().n_states or 2) - 1)  # Each state has fewer rows to go on.
        return prior / n_rows

    def _l2_against_memorising(self, n_rows: float) -> float:
        """Return the least penalty at which a whole run does not learn so few rows by heart."""
        return 0.0

    # The way to and from the engine.

    def _encode(self, data: Any, cluster: Cluster | None = None) -> Encoded:
        """Return checked rows, if they are laid out as the training data was."""
        rows = Encoded(self._sites(), data, cluster)
        _checks.like_training(rows.data._file or "X", rows.data, self.metadata)
        return rows

    def _header(self) -> dict[str, Any]:
        return {
            "model": self._describe(),
            "is_fresh": self._is_fresh,
            "base": None if self._base is None else self._base.tolist(),
            "metadata": self.metadata,
        }

    def _stored(self) -> dict[str, Floats]:
        """Return the arrays of the model's file."""
        return self._arrays | ({} if self._clusters is None else {"clusters": self._clusters})

    def _adopt(self, header: Mapping[str, Any], arrays: Mapping[str, Array]) -> None:
        """Take the parameters of a file that holds a model like this one."""
        found = {n: finite_array(n, arrays[n], own.shape) for n, own in self._arrays.items()}
        base = header["base"]
        self._base = (
            None if base is None else finite_array("base", base, found["visible_bias"].shape)
        )
        self._clusters = None
        if (clusters := arrays.get("clusters")) is not None:
            shape = (max(len(clusters), 1), *found["visible_bias"].shape)
            self._clusters = finite_array("clusters", clusters, shape)
        self.metadata, self._is_fresh = dict(header["metadata"]), bool(header["is_fresh"])
        self._assign(found)
        self._sites()  # Checks the scales.

    def _assign(self, arrays: Mapping[str, Array]) -> None:
        for name, array in arrays.items():
            self._arrays[name][...] = array

    def _follow_first_rank(self, cluster: Cluster) -> None:
        if cluster.size > 1:
            self._adopt(*cluster.broadcast((self._header(), self._stored())))

    def _check_shared(self, cluster: Cluster) -> None:
        """Refuse a model that is not the same on every rank."""
        if cluster.size > 1:
            sums = [zlib.crc32(array.data) for array in self._arrays.values()]
            cluster.agree({"model": self._describe(), "checksum of the parameters": sums})

    def _to_engine(self) -> _engine.Model:
        engine = self._new_engine()
        self._push(engine)
        return engine

    def _push(self, engine: _engine.Model) -> None:
        for name, array in self._arrays.items():
            check_finite(name, array)
        for name, block in engine.blocks().items():
            self._to_public(block, name)[...] = self._arrays[name]
        engine.prepare()
        if not engine.is_normalisable():
            raise ValueError(
                "the model cannot be normalised: diag(exp(visible_log_precision)) - "
                "weights @ weights.T must be positive definite; make the weights smaller"
            )

    def _pull(self, engine: _engine.Model) -> None:
        for name, block in engine.blocks().items():
            self._arrays[name][...] = self._to_public(block, name)
