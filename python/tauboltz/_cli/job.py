"""The processes that run one command: a lone one, or the ranks that an MPI launcher started."""

import os
import sys
import time
from typing import Any

from tauboltz import _checks
from tauboltz._cli.messages import printable
from tauboltz._cluster import Cluster
from tauboltz._context import MAX_THREADS, Context

# Open MPI; MPICH and Intel MPI; MVAPICH; srun. SLURM_NTASKS is also set where nothing is launched.
SIZE_VARIABLES = ("OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "MV2_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS")
GRACE_SECONDS = 2


def join() -> Any:
    """Return MPI.COMM_WORLD if a launcher started several processes, and else None."""
    sizes = (os.environ.get(name, "") for name in SIZE_VARIABLES)
    size = next((int(text) for text in sizes if text.isdecimal()), 1)
    if size <= 1:
        return None
    started = f"a launcher started {size} processes, but"
    otherwise = "If they are separate runs, pass --no-mpi"
    try:
        comm = _checks.require("mpi4py.MPI", "mpi").COMM_WORLD
    except ImportError as error:
        raise ImportError(f"{started} {error}. {otherwise}") from error
    except RuntimeError as error:
        raise ImportError(
            f"{started} mpi4py finds no MPI library; load your site's MPI, or install mpich. "
            f"{otherwise}"
        ) from error
    if comm.Get_size() != size:
        raise ImportError(
            f"{started} MPI sees {comm.Get_size()}; use the launcher of the MPI library that "
            f"mpi4py loads. {otherwise}"
        )
    return comm


class Job:
    """Only the first rank prints and writes."""

    def __init__(self, comm: Any = None, quiet: bool = False) -> None:
        self.comm, self.cluster, self.quiet = comm, Cluster(comm), quiet
        self.is_first = self.cluster.rank == 0
        self.n_threads = 1

    def settle_threads(self, asked: int | None) -> None:
        """Fix each rank's threads, so that the ranks on a host share its CPUs."""
        if asked is not None:
            _checks.integer("--threads", asked, 1, MAX_THREADS)
        self.n_threads = Context(0, asked, self.comm).n_threads

    @property
    def resources(self) -> dict[str, Any]:
        """The arguments that share a library call among the ranks and threads, and show its bar."""
        progress = False if self.quiet else None
        return {"comm": self.comm, "n_threads": self.n_threads, "progress": progress}

    def say(self, text: str) -> None:
        """Print a result."""
        if self.is_first:
            print(text, flush=True)

    def note(self, text: str) -> None:
        """Print a remark that is no part of the result."""
        if self.is_first:
            print(f"tauboltz: {printable(text)}", file=sys.stderr, flush=True)

    def fail(self, message: str, status: int, *, is_shared: bool) -> None:
        """Report a failure. Unless every rank is known to have met it, end the whole job."""
        self.note(message)
        if is_shared:
            return
        if not self.is_first:
            # Most errors strike every rank. Then the first ends the job, and there is one message.
            time.sleep(GRACE_SECONDS)
            print(f"tauboltz: rank {self.cluster.rank}: {message}", file=sys.stderr, flush=True)
        self.abort(status)

    def abort(self, status: int) -> None:
        """End every rank, if there are others that would wait for this one."""
        if self.comm is not None:
            time.sleep(0.2)  # Launchers drop the output that they have not yet passed on.
            self.comm.Abort(status)
