"""Fast CPU training of restricted Boltzmann machines, with unbiased gradients."""

from tauboltz import datasets
from tauboltz._balance.balance import balance
from tauboltz._balance.rounds import Balancing
from tauboltz._compare import Comparison, compare
from tauboltz._data import Dataset, load_data
from tauboltz._diagnosis import Diagnosis, diagnose
from tauboltz._errors import BiasWarning, DivergenceError
from tauboltz._estimators import CD, PCD, PT, UCD, Exact
from tauboltz._evaluate.estimate import Estimate
from tauboltz._evaluate.expectation import expectation
from tauboltz._evaluate.likelihood import log_likelihood
from tauboltz._models import EBM, RBM, BoltzmannMachine, Model, load
from tauboltz._optimizers import SGD, Adam, Decay
from tauboltz._training.gradient import Gradient, Stats, gradient
from tauboltz._training.history import History, Status
from tauboltz._training.state import ChainState
from tauboltz._training.train import train

__version__ = "0.1.0"

__all__ = [
    "CD",
    "EBM",
    "PCD",
    "PT",
    "RBM",
    "SGD",
    "UCD",
    "Adam",
    "Balancing",
    "BiasWarning",
    "BoltzmannMachine",
    "ChainState",
    "Comparison",
    "Dataset",
    "Decay",
    "Diagnosis",
    "DivergenceError",
    "Estimate",
    "Exact",
    "Gradient",
    "History",
    "Model",
    "Stats",
    "Status",
    "balance",
    "compare",
    "datasets",
    "diagnose",
    "expectation",
    "gradient",
    "load",
    "load_data",
    "log_likelihood",
    "train",
]
