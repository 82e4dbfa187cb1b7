"""The worker that times one job, a repeat for each turn that run.py gives it.

A measure is a generator of times. The first is its warm-up, which does not count. Each repeat has
its own seed, because the work of coupled chains depends on their luck.
"""

import json
import math
import re
import sys
import threading
import timeit
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import count, islice
from pathlib import Path
from time import perf_counter

import numpy as np

from trainers import TRAINERS
from workloads import GOAL, OURS, Job

SCHEDULES = (0.25, 0.5, 0.75, 1, 1.25, 1.5, 2, 3, 4)  # In epochs.
OUR_SWEEPS, OUR_SEEDS = 3, 9
MOST_PEER_EPOCHS = 16


def megabytes(pid, field):
    """A figure from Linux's status file of a process, or None on other systems."""
    if sys.platform != "linux":
        return None
    return int(re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def n_updates(job):
    return job.epochs * job.n_rows // job.batch_size


def update(trainer, job, folder):
    """Seconds for each update, the training call's own start-up included."""
    yield trainer.train(replace(job, n_rows=job.batch_size, epochs=1))[0]
    for seed in count():
        seconds = trainer.train(replace(job, seed=seed))[0]
        if trainer.comm:
            seconds = max(trainer.comm.allgather(seconds))
            trainer.note += f", {allreduce(trainer) * 1e3:.2f} ms for an allreduce of the gradient"
        yield seconds / n_updates(job)


def allreduce(trainer):
    """The median seconds to sum one float for each parameter over the ranks."""
    from mpi4py import MPI

    values = np.zeros(sum(array.size for array in trainer.start), np.float32)
    times = timeit.repeat(lambda: trainer.comm.Allreduce(MPI.IN_PLACE, values), number=1, repeat=50)
    return np.median(times)


def defaults(trainer, job, folder):
    """Seconds for each update of a whole `fit`, with its checks and conversions."""
    if job.library == OURS:
        from tauboltz.sklearn import BernoulliRBM
    else:
        from sklearn.neural_network import BernoulliRBM
    rows = trainer.rows.astype(np.float64)
    yield timeit.timeit(lambda: BernoulliRBM(random_state=0).fit(rows[:10]), number=1)
    for seed in count():
        fit = partial(BernoulliRBM(random_state=seed).fit, rows)
        yield timeit.timeit(fit, number=1) / n_updates(job)


def sweep(trainer, job, folder):
    """Seconds for each sweep of a chain; for a peer, its BLAS's products in the best layout."""
    if job.library == OURS:
        run = partial(trainer.model().gibbs, trainer.rows, job.k, seed=0)
        number, n_sweeps = 1, job.k
    else:
        runs = trainer.products(job)
        trials = [[timeit.timeit(run, number=2) for run in runs] for _ in range(15)]
        run = runs[np.median(trials, axis=0).argmin()]
        number = n_sweeps = job.k // 4  # Products have no start-up to spread.
    while True:
        yield timeit.timeit(run, number=number) / (n_sweeps * job.n_rows)


def annealing(trainer, job, folder):
    """Seconds for each step of a chain that anneals from the base of its stratum."""
    from tauboltz._context import Context
    from tauboltz._models.strata import Strata

    strata = Strata(trainer.model()._to_engine(), None, 1e5, Context(0, job.n_threads))
    while True:
        begin = perf_counter()
        n_chains = len(strata.draw(job.n_rows, job.k).states)
        yield (perf_counter() - begin) / (n_chains * job.k)


def sampling(trainer, job, folder):
    """Seconds for each sample, the search for modes included."""
    for seed in count():
        draw = partial(trainer.model().sample, job.n_rows, seed=seed, n_threads=job.n_threads)
        yield timeit.timeit(draw, number=1) / job.n_rows


def likelihood(trainer, job, folder):
    """Seconds of training until the exact test log-likelihood reaches the goal."""
    import tauboltz as tb

    test = tb.Dataset(np.load(folder / "test.npy"))

    def run(**changes):
        seconds, arrays = trainer.train(replace(job, **changes))
        return seconds, tb.log_likelihood(tb.RBM.from_arrays(*arrays), test, method="exact").value

    yield from (shortest_schedule if job.library == OURS else first_touch)(trainer, job, run)


def shortest_schedule(trainer, job, run):
    """Our default rate decays over the run, so try longer runs until most seeds end at the goal."""
    for length in SCHEDULES:
        epochs = math.ceil(length)
        n_rows = int(job.n_rows * length / epochs)
        changes = {"n_rows": n_rows, "epochs": epochs, "rate": None, "k": OUR_SWEEPS}
        seconds, values = zip(
            *(run(**changes, seed=seed) for seed in range(OUR_SEEDS)), strict=True
        )
        trainer.is_bound = bool(np.median(values) < GOAL)
        if not trainer.is_bound:
            break
    trainer.note = (
        f"{np.median(values):.1f} (the median of {OUR_SEEDS} seeds) after "
        f"{n_rows * epochs:,} rows of PCD-{OUR_SWEEPS} with the default optimizer"
    )
    yield seconds[0]
    for seed in count():
        yield trainer.train(replace(job, **changes, seed=seed))[0]


def first_touch(trainer, job, run):
    """A peer's rate is constant, so it makes one run, and may stop after any lucky epoch."""
    yield trainer.train(replace(job, n_rows=job.batch_size))[0]
    total, values = 0, []
    while len(values) < MOST_PEER_EPOCHS and max(values, default=-np.inf) < GOAL:
        seconds, value = run(resume=bool(values))
        total += seconds
        values.append(value)
    trainer.is_bound = max(values) < GOAL
    trainer.note = f"at best {max(values):.1f} in {len(values)} epochs of PCD-1, SGD at {job.rate}"
    yield total


def mapped(trainer, job, folder):
    """Seconds for an epoch on the whole mapped file, from opening it as a Dataset."""
    done, readings = threading.Event(), [megabytes("self", "RssAnon")]

    def watch():
        # The kernel keeps a peak only for the total, which counts the mapping's pages.
        while not done.wait(0.01):
            readings.append(megabytes("self", "RssAnon"))

    while True:
        done.clear()
        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        begin = perf_counter()
        trainer.train(job, trainer.tb.Dataset(trainer.rows))
        seconds = perf_counter() - begin
        done.set()
        watcher.join()
        if readings[0] is not None:
            trainer.note = f"a peak of {max(readings):.0f} MB beyond the mapping"
        yield seconds


MEASURES = {
    measure.__name__: measure
    for measure in (update, defaults, sweep, annealing, sampling, likelihood, mapped)
}


def serve(trainer, times, pipes):
    """Print the result so far as JSON, after the warm-up and after each turn."""
    rank, samples = trainer.comm.rank if trainer.comm else 0, []

    def answer():
        result = {"samples": samples, "megabytes": megabytes(trainer.pid, "VmHWM")}
        remarks = {name: getattr(trainer, name) for name in ("kernel", "note", "is_bound")}
        if rank == 0:
            print(json.dumps(result | remarks), flush=True)

    with open(pipes / str(rank)) as turns:
        next(times)
        answer()
        for _ in turns:
            samples.extend(islice(times, 1))
            answer()


def main(folder, pipes, job):
    rows = np.load(folder / f"{job.data}.npy", mmap_mode="r")
    if job.measure != "mapped":
        rows = np.array(rows[: job.n_rows])
    start = (np.empty((0, 0)),) * 3
    if job.measure != "defaults":
        with np.load(folder / f"{job.model}.npz") as arrays:
            keys = ("weights", "visible_bias", "hidden_bias")
            start = tuple(np.ascontiguousarray(arrays[key], np.float32) for key in keys)
    with closing(TRAINERS[job.library](rows, start, job)) as trainer:
        serve(trainer, MEASURES[job.measure](trainer, job, folder), pipes)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), Job(**json.loads(sys.argv[3])))
