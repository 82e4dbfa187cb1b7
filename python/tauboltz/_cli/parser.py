"""The subcommands and their options."""

import argparse
import math
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

import tauboltz as tb
from tauboltz._cli.messages import printable
from tauboltz._evaluate.partition import PRECISION
from tauboltz._models.rbm import HIDDEN, VISIBLE

ESTIMATORS = {"ucd": tb.UCD, "pcd": tb.PCD, "cd": tb.CD, "pt": tb.PT, "exact": tb.Exact}
SAMPLING_SECONDS = "the most work of one core (default: 4, and 8 more for each 1,000 samples)"
USAGES = {"train": "[DATA]", "sample": "MODEL"}


class Parser(argparse.ArgumentParser):
    """Reports a mistake in one line."""

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"tauboltz: error: {printable(message)}; see {self.prog} --help\n")


def number(kind: type, what: str, accepts: Callable[[Any], bool]) -> dict[str, Any]:
    """Return the settings of an option that takes such a number."""

    def parse(text: str) -> Any:
        try:
            if accepts(value := kind(text)):
                return value
        except ValueError:
            pass
        raise argparse.ArgumentTypeError(f"must be {what}, not {text!r}")

    return {"type": parse, "metavar": "N" if kind is int else "X"}


def path(text: str) -> Path:
    """Return a path, with the ~ that a shell leaves in --out=~/file expanded."""
    return Path(os.path.expanduser(text))


COUNT = number(int, "a whole number, at least 1", lambda x: x >= 1)
NATURAL = number(int, "a whole number, at least 0", lambda x: x >= 0)
REAL = number(float, "a number", math.isfinite)
POSITIVE = number(float, "a positive number", lambda x: 0 < x < math.inf)
PENALTY = number(float, "a number, at least 0", lambda x: 0 <= x < math.inf)
SHARE = number(float, "from 0 to 1", lambda x: 0 <= x <= 1)
FILE: dict[str, Any] = {"type": path, "metavar": "FILE"}
COLUMN: dict[str, Any] = {"type": lambda t: int(t) if t.isdecimal() else t, "metavar": "COLUMN"}
SWITCH: dict[str, Any] = {"action": argparse.BooleanOptionalAction}


def build_parser() -> Parser:
    """Return the parser of the whole command line."""
    parser = Parser(
        prog="tauboltz", description=tb.__doc__, epilog="To see it work: tauboltz train"
    )
    parser.add_argument("--version", action="version", version=f"tauboltz {tb.__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, add_own, purpose in [
        ("train", _train, "train an RBM on a file, or on bars-and-stripes if there is none"),
        ("evaluate", _evaluate, "print the mean log-likelihood of a file's rows"),
        ("sample", _sample, "draw rows from a model, in the form of its training data"),
        ("compare", _compare, "check a model's samples against data, beside held-out rows"),
        ("transform", _transform, "write the means of the hidden units, given each row"),
        ("diagnose", _diagnose, "measure how the chains mix and how biased CD is"),
    ]:
        command = commands.add_parser(
            name,
            help=purpose,
            description=f"{purpose[0].upper()}{purpose[1:]}.",
            allow_abbrev=False,
            usage=f"tauboltz {name} {USAGES.get(name, 'MODEL DATA')} [options]",
            prog=f"tauboltz {name}",
        )
        if name != "train":
            what = "a saved model, a checkpoint, or an .h5 file of the rbms package"
            command.add_argument("model", type=path, metavar="MODEL", help=what)
        if name != "sample":
            what = "a text table, or an .npy, .npz, IDX, HDF5, MATLAB, Matrix Market or FASTA file"
            count = "?" if name == "train" else None
            command.add_argument("data", nargs=count, type=path, metavar="DATA", help=what)
        add_own(command)
        _running(command)
        _reading(command)
    return parser


def _train(command: Parser) -> None:
    add = command.add_argument_group("model").add_argument
    add("--hidden", **COUNT, help="hidden units (default: one for each input, from 16 to 200)")
    add("--visible", choices=VISIBLE, help="default: potts for FASTA, else binary")
    add("--hidden-type", choices=HIDDEN, help="default: binary")
    add("--states", **COUNT, help="the categories of a Potts site (default: from the data)")
    add("--init", **FILE, help="start from this model")

    add = command.add_argument_group("gradient").add_argument
    add("--estimator", choices=ESTIMATORS, default="ucd", help="default: ucd, which tunes itself")
    add("-k", "--k", **COUNT, help="cd, pcd, pt: sweeps in each update (default: 1)")
    add("--chains", **COUNT, help="the number of chains; for ucd, of pairs")
    add("--temperatures", **COUNT, help="ucd, pt: the number of rungs")
    add("--budget", **COUNT, help="ucd: sweeps for each update")
    add("--max-steps", **COUNT, help="ucd: cut off unmet pairs at this step, which is biased")
    add(
        "--unbiased",
        "--no-fallback",
        action="store_true",
        help="ucd: never switch to biased chains, whatever that costs",
    )

    add = command.add_argument_group("training", "Defaults scale with the data.").add_argument
    add("--epochs", **COUNT, help="passes over the data")
    add("--batch-size", **COUNT, help="the most rows in a batch")
    add("--optimizer", choices=("adam", "sgd"), default="adam", help="default: adam")
    add("--learning-rate", **POSITIVE, help="it falls to zero for adam, and is constant for sgd")
    add("--momentum", **SHARE, help="for sgd")
    add("--l1", **PENALTY, default=0.0, help="the penalty on the weights' sizes")
    add("--l2", **PENALTY, help="the penalty on their squares")
    add("--no-balance", action="store_true", help="do not end by balancing the model's modes")
    add("--validation", **FILE, help="held-out data, scored as training goes")
    add("--patience", **COUNT, help="stop after N epochs with no better score, and keep the best")

    add = command.add_argument_group("output").add_argument
    add("-o", "--out", **FILE, help="the model (default: model.npz, or a free name like it)")
    add("--checkpoint", **FILE, help="keep the whole run here, and resume it if the file exists")
    add("--report", **FILE, help="an HTML page with plots and a diagnosis")


def _evaluate(command: Parser) -> None:
    add = command.add_argument
    methods = ("auto", "exact", "ais", "pseudo")
    add("--method", choices=methods, default="auto", help="default: exact if cheap, else ais")
    add("--steps", **COUNT, help="ais: the length of each chain (default: tuned)")
    what = "ais: stop at this standard error (default: %(default)s)"
    add("--precision", **POSITIVE, default=PRECISION, help=what)
    add("--max-seconds", **POSITIVE, help="ais: or after this much work of one core (default: 30)")
    add("--json", action="store_true", help="print one JSON object")


def _sample(command: Parser) -> None:
    add = command.add_argument
    add("-n", "--samples", **COUNT, help="how many (default: 100, or one for each given row)")
    add("--given", **FILE, help="rows whose empty cells are to be drawn")
    add("--max-seconds", **POSITIVE, help=SAMPLING_SECONDS)
    add("-o", "--out", **FILE, help=".csv, .tsv, .npy, .fasta or .png (default: print them)")


def _compare(command: Parser) -> None:
    add = command.add_argument
    several = number(int, "a whole number, at least 2", lambda x: x >= 2)
    add("--held-out", **FILE, help="rows that the model never saw (default: set some DATA aside)")
    add("-n", "--samples", **several, default=2000, help="how many to draw (default: 2,000)")
    add("--max-seconds", **POSITIVE, help=SAMPLING_SECONDS)
    add("--json", action="store_true", help="print one JSON object")
    add("-o", "--out", **FILE, help="a .png picture of the checks")


def _transform(command: Parser) -> None:
    command.add_argument("-o", "--out", **FILE, help=".csv, .tsv or .npy (default: print them)")


def _diagnose(command: Parser) -> None:
    command.add_argument("--pairs", **COUNT, default=200, help="pairs of chains (default: 200)")
    command.add_argument("--json", action="store_true", help="print one JSON object")


def _running(command: Parser) -> None:
    add = command.add_argument_group("running").add_argument
    add("--seed", **NATURAL, help="fixes the result, for any number of threads")
    add("--threads", **COUNT, help="for each process (default: every CPU that it may use)")
    add("-q", "--quiet", action="store_true", help="show no progress bar or remarks")
    add("--no-mpi", action="store_true", help="run alone, even under mpiexec or srun")


def _reading(command: Parser) -> None:
    about = "A model remembers how its data was read. A COLUMN is a name, or a position from 0."
    add = command.add_argument_group("reading data", about).add_argument
    add("--threshold", **REAL, help="values above it become 1, and the others 0")
    add("--divide-by", **POSITIVE, help="divide the values by it, as grey levels by 255")
    add("--binarize", action="store_true", default=None, help="draw bits from values in [0, 1]")
    add("--missing", choices=("error", "marginalize"), help="refuse empty cells, or sum them out")
    add("--label", **COLUMN, help="the column of labels")
    add("--weight", **COLUMN, help="the column of row weights")
    add("--id", **COLUMN, help="the column of row names")
    add("--no-id", dest="id", action="store_false", default=None, help="no column holds names")
    add("--drop", **COLUMN, action="append", help="a column to leave out; may be repeated")
    add("--header", **SWITCH, help="whether the first row holds column names")
    add("--delimiter", metavar="CHARACTER", help="what separates cells")
    add("--decimal", choices=(".", ","), metavar="MARK", help="the decimal mark: . or ,")
    add("--skip-rows", **NATURAL, help="lines to pass over at the top")
    add("--encoding", metavar="NAME", help="of text (default: UTF-8)")
    add("--key", metavar="NAME", help="the array of rows in an .npz, HDF5 or MATLAB file")
    add("--alphabet", metavar="LETTERS", help="FASTA: protein, dna, rna, or =LETTERS in order")
    add("--insertions", choices=("drop", "keep"), help="FASTA: what lower case and dots are")
    add("--identity", **SHARE, help="FASTA: sequences this identical share a weight (default: 0.8)")
    what = "FASTA: give every sequence the same weight"
    add("--no-identity", dest="identity", action="store_false", default=None, help=what)
