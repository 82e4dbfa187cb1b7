"""Time tauboltz and each installed peer in turn, and print the results as Markdown.

Each contender has a process of its own, with the same rows, starting model and thread count. After
a warm-up they take rounds of one repeat each, and ratios are taken within a round, so that drift
in the machine's speed cancels. The peers are scikit-learn, a PyTorch loop, and cdtau. cdtau keeps
the instruction set that it was compiled for, so give builds that match --simd. Progress goes to
stderr.
"""

import argparse
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from inputs import Inputs
from report import BASELINE, Line, report
from rounds import FAILED, MPIEXEC, take_rounds
from workloads import CDTAU, OURS, ROWS, SKLEARN32, SKLEARN64, TORCH

# The settings that hold each peer to an instruction set. The widest is set too, because OpenBLAS
# falls back to a slow kernel on a CPU that it does not recognise.
PEER_VARIABLES = ("OPENBLAS_CORETYPE", "MKL_ENABLE_INSTRUCTIONS", "ATEN_CPU_CAPABILITY")
PEER_KERNELS = {
    "baseline": ("Nehalem", "SSE4_2", "default"),
    "avx2": ("Haswell", "AVX2", "avx2"),
    "avx512": ("SkylakeX", "AVX512", "avx512"),
    "neon": (),
}
# glibc may hand a peer's temporary arrays back to the system after each update, which can double
# its time. So peers keep their freed memory, in huge pages. tauboltz runs as it is shipped.
PEER_MALLOC = {
    "GLIBC_TUNABLES": "glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold=0x100000000:"
    "glibc.malloc.hugetlb=1"
}


def cpu_field(name):
    """A field of Linux's description of the CPU, or an empty string."""
    text = Path("/proc/cpuinfo").read_text() if sys.platform == "linux" else ""
    found = re.search(rf"^{name}\s*: (.*)", text, re.MULTILINE)
    return found[1] if found else ""


def simd_environment(simd):
    """The variables that hold every library to an instruction set, by default the CPU's widest."""
    flags = cpu_field("flags").split()
    simd = simd or ("avx512" if "avx512bw" in flags else "avx2" if "avx2" in flags else None)
    if simd is None:
        return {}
    variables = dict(zip(PEER_VARIABLES, PEER_KERNELS[simd], strict=False), TAUBOLTZ_SIMD=simd)
    if wider := {"baseline": "AVX|FMA|F16C|X86_V[34]", "avx2": "AVX512|X86_V4"}.get(simd):
        features = np.show_config("dicts")["SIMD Extensions"].get("found", [])
        variables["NPY_DISABLE_CPU_FEATURES"] = " ".join(f for f in features if re.match(wider, f))
    return variables


def installed_peers(cdtau_folders):
    """Each peer's library and environment variables, by its name in the report."""
    load = ["Rscript", "-e", "library(cdtau)"]
    found = {
        SKLEARN32: find_spec("sklearn"),
        SKLEARN64: find_spec("sklearn"),
        TORCH: find_spec("torch"),
    }
    if not cdtau_folders:
        has_r = shutil.which("Rscript")
        found[CDTAU] = has_r and not subprocess.run(load, capture_output=True).returncode
    if missing := [name for name in found if not found[name]]:
        print(f"Not installed, so left out: {', '.join(missing)}", file=sys.stderr)
    peers = {name: (name, {}) for name in found if found[name]}
    for folder in cdtau_folders:
        path = f"{folder}{os.pathsep}{os.environ.get('R_LIBS', '')}"
        peers[f"{CDTAU} in {folder}"] = CDTAU, {"R_LIBS": path}
    return peers


def contenders(row, model, peers, variables):
    """The job and environment variables of each contender of a line, by its name."""
    ours = replace(row.job, model=model)
    jobs = {OURS: (ours, variables)}
    for name, (library, own_variables) in peers.items():
        if library in row.peers:
            jobs[name] = replace(ours, library=library), variables | PEER_MALLOC | own_variables
    if row.baseline:
        jobs[BASELINE] = replace(ours, **row.baseline), variables
    return jobs


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--only", nargs="+", choices=ROWS, default=ROWS, metavar="NAME", help=", ".join(ROWS))
    add("--ours", action="store_true", help="skip the peers")
    add("--simd", choices=PEER_KERNELS, help="hold every library to this instruction set")
    add(
        "--model",
        type=Path,
        metavar="FILE",
        help="a trained 784 x 500 model, as .npz with weights, visible_bias and hidden_bias "
        "(default: train one for 3,000 PCD-1 updates)",
    )
    add(
        "--data",
        type=Path,
        default=Path("/usr/share/datasets/fashion-mnist"),
        metavar="FOLDER",
        help="Fashion-MNIST's gzipped IDX files (default: %(default)s)",
    )
    add(
        "--cdtau",
        type=Path,
        action="append",
        default=[],
        metavar="FOLDER",
        help="an R library that holds a build of cdtau; repeat it to enter several, of which the "
        "fastest counts (default: the build that Rscript finds)",
    )
    add("--rounds", type=int, default=5, help="timed repeats of each job (default: %(default)s)")
    arguments = parser.parse_args()
    if arguments.rounds < 1:
        parser.error(f"--rounds is {arguments.rounds}, but must be at least 1")
    for folder in arguments.cdtau:
        if not (folder / "cdtau" / "Meta").is_dir():
            parser.error(f"--cdtau {folder} has no installed cdtau; see R CMD INSTALL --library")
    if not (arguments.data / "train-images-idx3-ubyte.gz").is_file():
        parser.error(
            f"{arguments.data} has no train-images-idx3-ubyte.gz; pass --data FOLDER, "
            "or install Debian's dataset-fashion-mnist"
        )
    if arguments.model and not arguments.model.is_file():
        parser.error(f"--model {arguments.model} is not a file")
    return arguments


def main():
    arguments = parse_arguments()
    peers = {} if arguments.ours else installed_peers(arguments.cdtau)
    variables, lines = simd_environment(arguments.simd), []
    with tempfile.TemporaryDirectory() as folder:
        inputs = Inputs(folder, arguments.data, arguments.model)
        for name in arguments.only:
            row = ROWS[name]
            if row.job.n_ranks > 1 and not (MPIEXEC and find_spec("mpi4py")):
                print(f"{name}: left out, as it needs mpi4py and mpiexec", file=sys.stderr)
                continue
            for model in row.models:
                jobs = contenders(row, model, peers, variables)
                lines.append(Line(row, model, take_rounds(jobs, inputs, arguments.rounds)))
                for label, result in lines[-1].results.items():
                    print(f"{name}, {model}, {label}: {result.text(row.unit)}", file=sys.stderr)
    print(f"{cpu_field('model name') or platform.machine()}, {os.cpu_count()} CPUs\n")
    print(report(lines))
    return any(result.note == FAILED for line in lines for result in line.results.values())


if __name__ == "__main__":
    sys.exit(main())
