"""The `tauboltz` command: runs a subcommand, and turns whatever stops it into one line."""

import os
import signal
import sys
import warnings
from collections.abc import Sequence

from tauboltz._cli import commands, messages
from tauboltz._cli.job import Job, join
from tauboltz._cli.parser import build_parser
from tauboltz._cli.train import train
from tauboltz._cluster import AgreedStop
from tauboltz._errors import DivergenceError

__all__ = ["main"]

COMMANDS = {
    "train": train,
    "evaluate": commands.evaluate,
    "sample": commands.sample,
    "compare": commands.compare,
    "transform": commands.transform,
    "diagnose": commands.diagnose,
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line, and return its exit status."""
    arguments = build_parser().parse_args(argv)
    job = Job()
    with warnings.catch_warnings():
        is_timed = "max_seconds" in arguments
        warnings.showwarning = lambda text, *_: job.note(messages.warning(str(text), is_timed))
        try:
            job = Job(None if arguments.no_mpi else join(), arguments.quiet)
            job.settle_threads(arguments.threads)
            COMMANDS[arguments.command](arguments, job)
            sys.stdout.flush()
        except BrokenPipeError:
            # The reader has left, as `head` does. Python would complain again when it exits.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            job.abort(1)
            return 1
        except (Exception, KeyboardInterrupt, SystemExit) as error:
            status = _status(error)
            is_shared = isinstance(error, AgreedStop | DivergenceError)
            job.fail(messages.explain(error), status, is_shared=is_shared)
            return status
    return 0


def _status(error: BaseException) -> int:
    if isinstance(error, KeyboardInterrupt):
        return 128 + signal.SIGINT
    return error.code if isinstance(error, SystemExit) and isinstance(error.code, int) else 1
