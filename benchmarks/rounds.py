"""Starts a worker for each contender, and has them take turns."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from pathlib import Path

from report import Result

THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
FAILED = "failed; see the error output"
MPIEXEC = shutil.which("mpiexec", path=Path(sys.executable).parent) or shutil.which("mpiexec")


@contextmanager
def worker(job, variables, inputs):
    """Start measure.py and warm it up. Gives a function that runs a repeat and returns the Result.

    Between turns each rank sleeps on a named pipe of its own: mpiexec passes standard input to the
    first rank only, and a rank that waits inside MPI spins.
    """
    inputs.data(job.data)
    if job.measure != "defaults":
        inputs.model(job.model)
    if job.measure == "likelihood":
        inputs.data("test")
    folder = Path(tempfile.mkdtemp(dir=inputs.folder))
    pipes = [folder / str(rank) for rank in range(job.n_ranks)]
    for pipe in pipes:
        os.mkfifo(pipe)
    script = Path(__file__).with_name("measure.py")
    command = [sys.executable, script, inputs.folder, folder, json.dumps(asdict(job))]
    if job.n_ranks > 1:
        command = [MPIEXEC, "-n", str(job.n_ranks), *command]
    environment = os.environ | variables | dict.fromkeys(THREAD_VARIABLES, str(job.n_threads))
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=environment, **streams) as process, ExitStack() as stack:
        # Opened for reading too, so that a worker that has died cannot block us.
        turns = [stack.enter_context(open(pipe, "r+b", buffering=0)) for pipe in pipes]

        def repeat():
            for turn in turns:
                turn.write(b"\n")
            answer = process.stdout.readline()
            is_alive = answer.startswith(b"{")  # mpiexec reports a crash on the same stream.
            return Result(**json.loads(answer)) if is_alive else Result([], note=FAILED)

        process.stdout.readline()
        yield repeat


def take_rounds(jobs, inputs, n_rounds):
    """The Result of each named (job, variables). One that fails does not stop the others."""
    with ExitStack() as stack:
        repeats = {name: stack.enter_context(worker(*job, inputs)) for name, job in jobs.items()}
        results = {name: repeat() for name, repeat in repeats.items()}
        for _ in range(n_rounds - 1):
            # Fastest first, which puts the two times of a ratio next to each other.
            alive = [name for name in results if results[name].samples]
            for name in sorted(alive, key=lambda name: results[name].median):
                results[name] = repeats[name]()
    return results
