"""The functions of the R package cdtau (Qiu, Zhang and Wang 2020), under their own names.

As there, `dat` has a column for each observation, `w` is visible x hidden, `b` and `c` are the
visible and hidden biases, and a log-likelihood is a sum over observations. Every random function
also takes `seed`, in place of R's `set.seed`.
"""

from tauboltz.cdtau._arrays import Result
from tauboltz.cdtau._likelihood import loglik_rbm, loglik_rbm_approx
from tauboltz.cdtau._sampling import rbm_sample_k, rbm_sample_tau
from tauboltz.cdtau._training import rbm_cdk, rbm_ucd

__all__ = [
    "Result",
    "loglik_rbm",
    "loglik_rbm_approx",
    "rbm_cdk",
    "rbm_sample_k",
    "rbm_sample_tau",
    "rbm_ucd",
]
