"""Gaussian fits in closed form: stopped early, penalised, or on cleaned eigenvalues."""

from __future__ import annotations

import numpy as np
from numpy.polynomial.polynomial import polyfit

from tauboltz._checks import choice, generator, real
from tauboltz.overfitting._curves import starting_coupling
from tauboltz.overfitting._dynamics import LOSSES, gaussian_dynamics, penalized_couplings
from tauboltz.overfitting._gaussian import GaussianModel
from tauboltz.overfitting._inputs import Array, Data, Spectrum, sample_spectrum, second_moments
from tauboltz.overfitting._random_matrix import estimated_modes

_N_SIZES = 8
_SMALLEST_SHARE = 0.7
# Eigenvalues of larger matrices fluctuate less, so fewer subsamples of each size serve as well.
_EIGENVALUES_PER_SIZE = 2000
_MAX_REPEATS = 50


def fit_gaussian(
    data: Data,
    *,
    time: float | None = None,
    initial: float | None = None,
    loss: str = "likelihood",
    l1: float = 0.0,
    l2: float = 0.0,
    cleaning: str | None = None,
    seed: int | None = None,
) -> GaussianModel:
    """Fit a Gaussian model in closed form. With no option, it is the maximum-likelihood fit.

    Args:
        data: Training rows of mean zero.
        time: Stop gradient flow at this time, such as `estimate_curves(data).best_time()`.
        initial: With `time`, start from J = initial * I. By default, 1 / the mean variance.
        loss: With `time`, "likelihood", or "score" for score matching.
        l1: A penalty on the sum of J's eigenvalues (not of its entries); see `suggest_penalty`.
        l2: A penalty on half the sum of their squares.
        cleaning: Correct the covariance's eigenvalues first. "shrinkage" estimates the true
            variance along each mode. "downsampling" fits each ranked eigenvalue linearly in 1/m
            over subsamples of m rows and takes 1/m to zero; it needs more rows than columns.
        seed: For the subsamples of downsampling.
    """
    l1, l2 = real("l1", l1, 0), real("l2", l2, 0)
    choice("loss", loss, LOSSES)
    if (l1 or l2) and (time is not None or loss == "score"):
        raise ValueError(
            "fit_gaussian applies penalties to the converged likelihood fit only; to combine them "
            "with a stopping time or score matching, use train_gaussian"
        )
    spectrum = sample_spectrum(data)
    c = spectrum.eigenvalues
    start = starting_coupling(c, initial)
    if cleaning is not None:
        if choice("cleaning", cleaning, ("shrinkage", "downsampling")) == "shrinkage":
            c = np.asarray(estimated_modes(spectrum).true_variances)
        else:
            c = _extrapolated_eigenvalues(spectrum, generator(seed))
    if time is not None:
        couplings = gaussian_dynamics(c, start, real("time", time, 0), loss=loss)
    elif c.min() > 0 or l1 or l2:
        couplings = penalized_couplings(c, l1, l2)
    else:
        raise ValueError(
            f"the data's {len(spectrum.samples)} rows span only {np.count_nonzero(c)} of {len(c)} "
            'dimensions, so the best fit is infinite; pass time=, l1=, l2= or cleaning="shrinkage"'
        )
    return GaussianModel(spectrum.matrix(couplings))


def _extrapolated_eigenvalues(spectrum: Spectrum, random: np.random.Generator) -> Array:
    samples = spectrum.samples
    n_samples, n_visible = samples.shape
    if n_samples < n_visible + _N_SIZES or spectrum.eigenvalues[0] == 0:
        raise ValueError(
            f"downsampling needs {n_visible + _N_SIZES} rows or more that span all {n_visible} "
            f"columns, but the data's {n_samples} rows span "
            f'{np.count_nonzero(spectrum.eigenvalues)}; try cleaning="shrinkage"'
        )
    # The eigenvalues bend as m falls, and below N rows the smallest stick at zero: stay near M.
    smallest = max(n_visible + 1, _SMALLEST_SHARE * n_samples)
    sizes = np.linspace(smallest, n_samples, _N_SIZES).astype(int)
    n_repeats = min(_MAX_REPEATS, max(2, _EIGENVALUES_PER_SIZE // n_visible))
    ranked = np.zeros((_N_SIZES, n_visible))
    ranked[-1] = spectrum.eigenvalues
    for _ in range(n_repeats):
        shuffled = random.permutation(samples)
        for index, size in enumerate(sizes[:-1]):
            ranked[index] += np.linalg.eigvalsh(second_moments(shuffled[:size])) / n_repeats
    intercepts = polyfit(n_samples / sizes, ranked, 1)[0]
    # Sampling widens a spectrum, so a line that ends below the sample's lowest value is noise.
    return np.sort(np.maximum(intercepts, spectrum.eigenvalues[0]))
