"""`RBMClassifier`: an RBM over features and a label, which answers with the lowest energy."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_softmax, softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets, unique_labels
from sklearn.utils.validation import check_is_fitted, validate_data

import tauboltz as tb
from tauboltz import _checks, inference
from tauboltz._data.convert import row_weights
from tauboltz._types import Array
from tauboltz.sklearn._descent import Adam, Parameters, class_energies, discriminative_term
from tauboltz.sklearn._rows import refuse_weights
from tauboltz.sklearn._settings import count_threads, read_estimator

FLOATS = (np.float64, np.float32)
BLOCK_ENTRIES = 2**20
INITIAL_DEVIATION = 0.1


class RBMClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A classification RBM (Larochelle and Bengio 2008), trained with any energy-based loss.

    The energy of a class is the free energy of the row joined to the class's indicator. Features
    should be of order one: bits, fractions or standardised values.

    Args:
        n_components: Hidden units.
        loss: One of `tauboltz.inference.LOSSES`. "nll" is the negative log-likelihood of the
            class given the row. "energy" raises no wrong answer, and is there to show why not.
        random_state: Seeds the first weights, the order of rows and the generative term.
        generative_weight: Adds this multiple of the negative log-likelihood of rows and class
            indicators together. Above zero, features must lie in [0, 1].
        estimator: Estimates the generative term's gradient, as in `BernoulliRBM`.
        margin: The margin of the hinge and square-square losses.
        l2: Adds this multiple of half the sum of the squared weights.
        learning_rate: Adam's rate. It falls linearly to zero in `fit`, and stays in `partial_fit`.
        batch_size: The most rows in an update.
        n_iter: Epochs of `fit`.
        n_jobs: Threads for the generative term. None is one, and -1 all.

    Attributes:
        classes_: The sorted labels.
        loss_curve_: Each epoch's mean loss, without the generative term and the penalty.
        unbiased_fraction_: The share of updates whose gradient was unbiased. Only the generative
            term can bring it below 1.
    """

    def __init__(
        self,
        n_components: int = 64,
        loss: str = "nll",
        random_state: int | np.random.RandomState | None = None,
        *,
        generative_weight: float = 0.0,
        estimator: Any = "ucd",
        margin: float = 1.0,
        l2: float = 1e-3,
        learning_rate: float = 0.01,
        batch_size: int = 100,
        n_iter: int = 100,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.loss = loss
        self.random_state = random_state
        self.generative_weight = generative_weight
        self.estimator = estimator
        self.margin = margin
        self.l2 = l2
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.n_iter = n_iter
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.classifier_tags.poor_score = self.loss == "energy"
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_parameters")

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train from fresh weights for `n_iter` epochs, and return the classifier."""
        X, y, weights = self._read(X, y, sample_weight, reset=True)
        self._start(X, unique_labels(y))
        codes = self._codes(y)
        for epoch in range(self.n_iter):
            self._epoch(X, codes, weights, self.learning_rate * (1 - epoch / self.n_iter))
        return self

    def partial_fit(
        self,
        X: Any,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Train one more epoch on these rows. The first call must list all the `classes`."""
        first = not self.__sklearn_is_fitted__()
        if first and classes is None:
            raise ValueError("classes must be passed on the first call to partial_fit")
        X, y, weights = self._read(X, y, sample_weight, reset=first)
        if first:
            self._start(X, unique_labels(classes))
        elif classes is not None and not np.array_equal(unique_labels(classes), self.classes_):
            raise ValueError(f"classes is {classes}, but was {self.classes_} at the first call")
        self._epoch(X, self._codes(y), weights, self.learning_rate)
        return self

    def energies(self, X: Any) -> Array:
        """Return the energy of each class for each row. The lowest is the answer."""
        check_is_fitted(self)
        X = validate_data(self, X, accept_sparse="csr", dtype=FLOATS, reset=False)
        size = max(1, BLOCK_ENTRIES // (len(self.classes_) * len(self._parameters.hidden_bias)))
        blocks = (X[start : start + size] for start in range(0, X.shape[0], size))
        return np.vstack([class_energies(self._parameters, block)[0] for block in blocks])

    def decision_function(self, X: Any) -> Array:
        """Return the negated energies; for two classes, the first's energy less the second's."""
        energies = self.energies(X)
        return energies[:, 0] - energies[:, 1] if energies.shape[1] == 2 else -energies

    def predict(self, X: Any) -> Array:
        """Return each row's class of lowest energy."""
        codes = self.energies(X).argmin(axis=1)
        return np.asarray(self.classes_[codes])

    def predict_proba(self, X: Any) -> Array:
        """Return the Gibbs distribution over the classes. Only "nll" trains it to be calibrated."""
        return np.asarray(softmax(-self.energies(X), axis=1))

    def predict_log_proba(self, X: Any) -> Array:
        """Return the logarithm of `predict_proba`, without underflow."""
        return np.asarray(log_softmax(-self.energies(X), axis=1))

    def to_rbm(self) -> tb.RBM:
        """Return a copy as a binary RBM, over the features and then an indicator for each class."""
        check_is_fitted(self)
        return tb.RBM.from_arrays(*self._parameters[:3])

    def _read(self, X: Any, y: Any, sample_weight: Any, reset: bool) -> tuple[Any, Array, Array]:
        """Check the settings and data. Return the rows that count, with weights of mean one."""
        for name in ("n_components", "batch_size", "n_iter"):
            _checks.integer(name, getattr(self, name))
        for name in ("generative_weight", "margin", "l2"):
            _checks.real(name, getattr(self, name), 0)
        _checks.positive("learning_rate", self.learning_rate)
        _checks.choice("loss", self.loss, inference.LOSSES)
        read_estimator(self.estimator, self.batch_size)
        count_threads(self.n_jobs)
        refuse_weights(X, "pass X.values and sample_weight=X.weights")
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=FLOATS, reset=reset)
        check_classification_targets(y)
        if self.generative_weight and (X.min() < 0 or X.max() > 1):
            raise ValueError(
                f"X runs from {X.min():g} to {X.max():g}, but the generative term needs values in "
                "[0, 1]; threshold or scale X, or pass generative_weight=0"
            )
        if sample_weight is None:
            return X, y, np.ones(len(y))
        weights = row_weights(sample_weight, len(y))
        kept = np.flatnonzero(weights)
        return X[kept], y[kept], weights[kept] / weights[kept].mean()

    def _codes(self, y: Array) -> Array:
        for label in y[~np.isin(y, self.classes_)][:1].tolist():
            raise ValueError(f"y has the label {label!r}, which is not among {self.classes_}")
        return np.searchsorted(self.classes_, y)

    def _start(self, X: Any, classes: Array) -> None:
        if len(classes) < 2:
            raise ValueError(f"y has one class, {classes[0]}, but a classifier needs two or more")
        self._random = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
        n_visible = X.shape[1] + len(classes)
        weights = self._random.normal(0, INITIAL_DEVIATION, (n_visible, self.n_components))
        # The offset cancels the hidden units' entropy, so that energies start near zero.
        offset = np.array([self.n_components * np.log(2)])
        visible_bias = -self._hidden_center() * weights.sum(axis=1)
        parameters = Parameters(weights, visible_bias, np.zeros(self.n_components), offset)
        self._parameters, self._adam = parameters, Adam(parameters)
        self._chains: tb.ChainState | None = None
        self._n_biased = 0
        self.classes_ = classes
        self.loss_curve_: list[float] = []

    def _epoch(self, X: Any, codes: Array, weights: Array, rate: float) -> None:
        n_batches = -(-len(codes) // self.batch_size)
        total = 0.0
        for batch in np.array_split(self._random.permutation(len(codes)), n_batches):
            rows = X[batch], codes[batch], weights[batch] / len(batch)
            value, gradient = discriminative_term(self._parameters, *rows, self.loss, self.margin)
            gradient.weights[...] += self.l2 * self._parameters.weights
            if self.generative_weight:
                self._add_generative_term(gradient, *rows)
            if not np.isfinite(sum(np.vdot(slope, slope) for slope in gradient)):
                raise tb.DivergenceError(
                    f"training diverged at update {self._adam.n_updates + 1:,}; "
                    "scale X to order one, or lower learning_rate"
                )
            self._step(gradient, rate)
            total += value * len(batch)
        self.loss_curve_.append(total / len(codes))
        self.unbiased_fraction_ = 1 - self._n_biased / self._adam.n_updates

    def _hidden_center(self) -> float:
        """The value that steps measure hidden units from (Montavon and Müller 2012).

        From 0, a step in the weights shifts all of a row's energies together. Losses of
        differences do not see that, but it swamps those that square an energy.
        """
        return 0.5 if self.loss.startswith("square") else 0.0

    def _step(self, gradient: Parameters, rate: float) -> None:
        weights, visible_bias, *_ = self._parameters
        center, sums = self._hidden_center(), weights.sum(axis=1)
        gradient.weights[...] -= center * gradient.visible_bias[:, None]
        self._adam.step(self._parameters, gradient, rate)
        visible_bias -= center * (weights.sum(axis=1) - sums)

    def _add_generative_term(
        self, gradient: Parameters, X: Any, codes: Array, weights: Array
    ) -> None:
        features = X if isinstance(X, np.ndarray) else X.toarray()
        joined = np.hstack([features, codes[:, None] == np.arange(len(self.classes_))])
        self._chains = self._chains or tb.ChainState()
        ascent = tb.gradient(
            self.to_rbm(),
            tb.Dataset(joined, weights=weights),
            read_estimator(self.estimator, self.batch_size),
            state=self._chains,
            seed=int(self._random.integers(2**31)),
            n_threads=count_threads(self.n_jobs),
        )
        self._n_biased += not ascent.stats.unbiased
        for name in ("weights", "visible_bias", "hidden_bias"):
            slope = getattr(gradient, name)
            slope -= self.generative_weight * weights.sum() * getattr(ascent, name)
