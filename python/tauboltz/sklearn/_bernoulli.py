"""`BernoulliRBM`: scikit-learn's class, with its training replaced by the engine."""

from __future__ import annotations

import copy
import time
from collections.abc import Callable, Sequence
from typing import Any, Self, cast

import numpy as np
from numpy.typing import NDArray
from sklearn import neural_network
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

import tauboltz as tb
from tauboltz import _checks
from tauboltz._models.parameters import check_size
from tauboltz.sklearn._rows import read_rows, refuse_weights
from tauboltz.sklearn._scores import pseudo_likelihoods
from tauboltz.sklearn._settings import count_threads, read_estimator

INITIAL_DEVIATION = 0.01
FITTED = (
    "components_",
    "intercept_visible_",
    "intercept_hidden_",
    "h_samples_",
    "random_state_",
    "n_features_in_",
    "feature_names_in_",
    "_sklearn_output_config",
)


class BernoulliRBM(neural_network.BernoulliRBM):  # type: ignore[misc]
    """A binary RBM that replaces `sklearn.neural_network.BernoulliRBM`, of which it is a subclass.

    Training starts from the same weights and takes plain gradient steps, as there. Rows are
    shuffled in each epoch, and must hold values in [0, 1].

    Args:
        n_components: Hidden units.
        learning_rate: The rate of gradient ascent.
        batch_size: The most rows in an update, and the number of chains for "pcd".
        n_iter: Epochs of `fit`.
        verbose: Print the pseudo-likelihood and the time after each epoch of `fit`.
        random_state: Seeds training, `gibbs` and `score_samples`.
        estimator: "pcd" (PCD-1), "cd" (CD-1), "ucd" (tuned and unbiased where that is
            affordable), or an object such as `tauboltz.PCD(k=10)`.
        n_jobs: Threads for training. None is one, and -1 all. The result does not depend on it.

    Attributes:
        components_: The weights, hidden x visible. Like the intercepts, they are float32 if the
            rows were, and otherwise float64. They may be assigned or edited.
        intercept_visible_: The visible biases.
        intercept_hidden_: The hidden biases.
        h_samples_: `batch_size` hidden states, drawn given training rows at the end of training.
            They are not the chains, which the engine keeps.
        unbiased_fraction_: The share of the last call's updates whose gradient was unbiased.
        n_features_in_: Visible units.
        feature_names_in_: The names of the columns, if the rows had any.
    """

    def __init__(
        self,
        n_components: int = 256,
        *,
        learning_rate: float = 0.1,
        batch_size: int = 10,
        n_iter: int = 10,
        verbose: int = 0,
        random_state: int | np.random.RandomState | None = None,
        estimator: Any = "pcd",
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(
            n_components,
            learning_rate=learning_rate,
            batch_size=batch_size,
            n_iter=n_iter,
            verbose=verbose,
            random_state=random_state,
        )
        self.estimator = estimator
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        return tags

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def fit(self, X: Any, y: object = None) -> Self:
        """Train from fresh weights for `n_iter` epochs, and return the estimator."""
        settings, rows = self._settings(X), read_rows(X)
        self._start(X, rows)
        if self.n_iter:
            callbacks = [self._reporter(X)] if self.verbose else []
            self._train(rows, self.learning_rate, self.n_iter, settings, callbacks)
        return self

    def partial_fit(self, X: Any, y: object = None) -> Self:
        """Train one more epoch on these rows, in batches of `batch_size`, and return the estimator.

        The chains go on from the last call. Fewer rows than a batch take a step that much smaller.
        """
        settings = self._settings(X)
        if hasattr(self, "components_"):
            rows = self._read(X, allow_strays=False)
        else:
            rows = read_rows(X)
            self._start(X, rows)
        rate = self.learning_rate * min(1, rows.shape[0] / self.batch_size)
        self._train(rows, rate, 1, settings)
        return self

    def transform(self, X: Any) -> Any:
        """Return the probability that each hidden unit is on, for each row."""
        rows = self._read(X, allow_strays=True)
        return self._mean_hiddens(
            rows if rows.dtype == np.float32 else rows.astype(np.float64, copy=False)
        )

    def gibbs(self, v: Any) -> NDArray[np.bool_]:
        """Return the visible states after one sweep from `v`, with new draws on each call."""
        rows = self._read(np.reshape(v, (1, -1)) if np.ndim(v) == 1 else v, allow_strays=True)
        return np.reshape(super().gibbs(rows), np.shape(v))

    def score_samples(self, X: Any) -> NDArray[np.floating[Any]]:
        """Estimate each row's log pseudo-likelihood, from 16 random features where it has more."""
        rows = self._read(X, allow_strays=True)
        return pseudo_likelihoods(self, rows, check_random_state(self.random_state))

    def score(self, X: Any, y: object = None) -> float:
        """Return the mean of `score_samples`. With an integer `random_state` it is repeatable."""
        return float(self.score_samples(X).mean())

    def to_rbm(self) -> tb.RBM:
        """Return a copy as a `tauboltz.RBM`, for its likelihood, samples and diagnostics."""
        check_is_fitted(self)
        return tb.RBM.from_arrays(
            np.transpose(self.components_), self.intercept_visible_, self.intercept_hidden_
        )

    def to_sklearn(self) -> Any:
        """Return a copy as scikit-learn's own class, which unpickles without tauboltz."""
        converted = _convert(self, neural_network.BernoulliRBM())
        if hasattr(self, "components_"):
            converted._n_features_out = self._n_features_out
        return converted

    @classmethod
    def from_sklearn(cls, model: Any) -> Self:
        """Return a copy of a `sklearn.neural_network.BernoulliRBM`, fitted or not."""
        if not isinstance(model, neural_network.BernoulliRBM):
            raise TypeError(f"model must be scikit-learn's BernoulliRBM, not {model!r:.80}")
        converted: Self = _convert(model, cls())
        return converted

    def _read(self, X: Any, *, allow_strays: bool) -> Any:
        """Return checked rows for a fitted model. Wrong names are reported before bad values."""
        check_is_fitted(self)
        if hasattr(X, "columns"):
            validate_data(self, X, reset=False, skip_check_array=True)
        rows = read_rows(X, allow_strays=allow_strays)
        if rows.shape[1] != (width := np.shape(self.components_)[1]):
            raise ValueError(
                f"X has {rows.shape[1]} features, but {type(self).__name__} is expecting {width} "
                "features as input"
            )
        return rows

    def _settings(self, X: Any) -> dict[str, Any]:
        """Check what an update uses, and return the arguments that `train` takes."""
        refuse_weights(X, "use tauboltz.train, or pass X.values to count all rows alike")
        _checks.positive("learning_rate", self.learning_rate)
        batch_size = _checks.integer("batch_size", self.batch_size)
        return {
            "estimator": read_estimator(self.estimator, batch_size),
            "batch_size": batch_size,
            "n_threads": count_threads(self.n_jobs),
        }

    def _start(self, X: Any, rows: Any) -> None:
        """Take scikit-learn's first weights for this `random_state`, and forget any chains."""
        self._validate_params()
        n_visible = rows.shape[1]
        check_size(n_visible * int(self.n_components))
        validate_data(self, X, skip_check_array=True)
        dtype = np.float32 if rows.dtype == np.float32 else np.float64
        self.random_state_ = check_random_state(self.random_state)
        weights = self.random_state_.normal(0, INITIAL_DEVIATION, (self.n_components, n_visible))
        self.components_ = np.asfortranarray(weights, dtype)
        self.intercept_visible_ = np.zeros(n_visible, dtype)
        self.intercept_hidden_ = np.zeros(self.n_components, dtype)
        self.h_samples_ = np.zeros((self.batch_size, self.n_components), dtype)
        self._state: tb.ChainState | None = None

    def _train(
        self,
        rows: Any,
        rate: float,
        epochs: int,
        settings: dict[str, Any],
        callbacks: Sequence[Callable[[tb.Status], None]] = (),
    ) -> None:
        model = self.to_rbm()
        if not hasattr(self, "random_state_"):
            self.random_state_ = check_random_state(self.random_state)
        if getattr(self, "_state", None) is None:
            self._state = tb.ChainState()
        try:
            history = tb.train(
                model,
                rows,
                optimizer=tb.SGD(rate),
                epochs=epochs,
                callbacks=callbacks,
                state=self._state,
                seed=int(self.random_state_.randint(2**31 - 1)),
                progress=False,
                **settings,
            )
        finally:
            self._take(model)  # After Ctrl-C or divergence too.
        self.unbiased_fraction_ = history.unbiased_fraction
        starts = rows[self.random_state_.randint(rows.shape[0], size=self.batch_size)]
        dtype = self.components_.dtype
        draws = self._sample_hiddens(starts.astype(dtype), self.random_state_)
        self.h_samples_ = draws.astype(dtype)

    def _take(self, model: tb.RBM) -> None:
        dtype = np.result_type(np.asarray(self.components_), np.float32)
        self.components_ = model.weights.astype(dtype).T
        self.intercept_visible_ = model.visible_bias.astype(dtype)
        self.intercept_hidden_ = model.hidden_bias.astype(dtype)

    def _reporter(self, X: Any) -> Callable[[tb.Status], None]:
        """Return a callback that prints scikit-learn's line for each epoch."""
        times = [time.perf_counter()]

        def report(status: tb.Status) -> None:
            times.append(time.perf_counter())
            self._take(cast(tb.RBM, status.model))
            print(
                f"[{type(self).__name__}] Iteration {status.epoch}, "
                f"pseudo-likelihood = {self.score(X):.2f}, time = {times[-1] - times[-2]:.2f}s"
            )

        return report


def _convert(source: Any, target: Any) -> Any:
    """Copy the arguments and fitted attributes that both classes have."""
    shared = source.get_params(deep=False).keys() & target.get_params(deep=False).keys()
    for name in (*shared, *FITTED):
        if hasattr(source, name):
            setattr(target, name, copy.deepcopy(getattr(source, name)))
    return target
