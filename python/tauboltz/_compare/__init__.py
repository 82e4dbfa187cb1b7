"""Checks of samples against data, each beside what held-out rows score."""

from tauboltz._compare.compare import compare
from tauboltz._compare.comparison import Comparison

__all__ = ["Comparison", "compare"]
