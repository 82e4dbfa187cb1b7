"""The seed, threads, ranks and progress bar of one call."""

import contextlib
import os
import secrets
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from tauboltz import _checks, _engine, _progress
from tauboltz._cluster import Cluster

MAX_THREADS = 4096

if name := os.environ.get("TAUBOLTZ_SIMD"):
    _engine.select_instruction_set(name)


def resolve_seed(seed: int | None) -> int:
    """Return the seed, checked, or a fresh one."""
    return (
        secrets.randbits(63) if seed is None else _checks.integer("seed", seed, 0, _checks.MAX_SEED)
    )


class Context:
    """Hands out engine calls and generators. Each takes a new stream, the same on every rank."""

    def __init__(
        self,
        seed: int | None,
        n_threads: int | None = None,
        comm: Any = None,
        progress: bool | None = False,
    ) -> None:
        self.seed = resolve_seed(seed)
        if n_threads is not None:
            n_threads = _checks.integer("n_threads", n_threads, 1, MAX_THREADS)
        self.cluster = Cluster(comm)
        self.n_threads = n_threads or self._default_threads()
        self._streams = 0
        self.progress = _progress.check_progress(progress) if self.cluster.rank == 0 else False
        self._advance: Callable[[float], None] | None = None
        if self.cluster.size > 1:
            self.seed = self.cluster.broadcast(self.seed)
            # Ranks must round alike to hold the same parameters.
            sets = _engine.instruction_sets()
            narrowest = min(self.cluster.gather(sets.index(_engine.instruction_set())))
            _engine.select_instruction_set(sets[narrowest])

    def _default_threads(self) -> int:
        cpus = self.cluster.count_cpus()
        asked = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
        return min(int(asked), cpus) if asked.isdecimal() and int(asked) > 0 else cpus

    @contextlib.contextmanager
    def showing(self, task: str, total: float | None = None) -> Iterator[None]:
        """Show a bar that follows the engine's sweeps, states or rows: `total` over all ranks."""
        share = None if total is None else total / self.cluster.size
        with _progress.bar(self.progress, task, share) as advance:
            self._advance = None if advance is _progress.ignore else advance
            try:
                yield
            finally:
                self._advance = None

    def next_seed(self) -> int:
        """Return a seed that this context has not used."""
        self._streams += 1
        return (self.seed + self._streams * 0xD1B54A32D192ED03) % 2**64

    def generator(self) -> np.random.Generator:
        """Return a NumPy generator."""
        return np.random.default_rng(self.next_seed())

    def call(self, should_stop: Callable[[], bool] | None = None) -> _engine.Call:
        """Return a call whose work the ranks share."""
        cluster = self.cluster
        return _engine.Call(
            self.next_seed(),
            self.n_threads,
            should_stop,
            cluster.rank,
            cluster.size,
            cluster.add_up,
            self._advance,
        )

    def local_call(self) -> _engine.Call:
        """Return a call that this rank makes whole."""
        return _engine.Call(self.next_seed(), self.n_threads, on_progress=self._advance)
