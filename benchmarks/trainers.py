"""One trainer for each library, behind one interface.

A trainer takes the rows and the starting model and converts them to its library's preferred form,
untimed. `train(job)` starts from that model, trains on the first `job.n_rows` rows, and returns the
seconds taken and, for the likelihood race at least, the new (weights, visible_bias, hidden_bias).
Each library is imported only in the process that measures it.
"""

import os
import subprocess
import tempfile
import warnings
from pathlib import Path
from time import perf_counter

import numpy as np

from workloads import CDTAU, OURS, SKLEARN32, SKLEARN64, TORCH


class Trainer:
    """`pid` is the process that does the work. `note` and `is_bound` are those of a `Result`."""

    pid = os.getpid()
    note = ""
    is_bound = False
    comm = None

    def close(self):
        pass


class Tauboltz(Trainer):
    def __init__(self, rows, start, job):
        import tauboltz as tb

        warnings.simplefilter("ignore", tb.BiasWarning)  # The note gives the share cut off.
        self.tb, self.rows, self.start = tb, rows, start
        self.kernel = f"{tb.__version__}, TAUBOLTZ_SIMD={os.environ.get('TAUBOLTZ_SIMD', 'unset')}"
        if job.n_ranks > 1:
            from mpi4py import MPI

            self.comm = MPI.COMM_WORLD

    def model(self):
        visible = "potts" if self.start[0].ndim == 3 else "binary"
        return self.tb.RBM.from_arrays(*(array.copy() for array in self.start), visible=visible)

    def train(self, job, data=None):
        tb, model = self.tb, self.model()
        if data is None:
            data = tb.Dataset(self.rows[: job.n_rows])
        if job.estimator == "ucd":
            estimator = tb.UCD.paper(min_steps=1, max_steps=100, n_chains=job.n_chains)
        else:
            estimator = {"cd": tb.CD, "pcd": tb.PCD}[job.estimator](job.k, n_chains=job.n_chains)
        plain = {"optimizer": tb.SGD(job.rate), "centered": False} if job.rate else {}
        if self.comm:
            self.comm.Barrier()
        begin = perf_counter()
        history = tb.train(
            model,
            data,
            estimator=estimator,
            epochs=job.epochs,
            batch_size=job.batch_size,
            l2=0,
            comm=self.comm,
            seed=job.seed,
            n_threads=job.n_threads,
            progress=False,
            **plain,
        )
        seconds = perf_counter() - begin
        if job.estimator == "ucd":
            sweeps, cut = np.mean([history.sweeps, history.n_truncated], axis=1) / job.n_chains
            self.note = f"{sweeps:.1f} sweeps a pair, {cut:.0%} of pairs cut off"
        return seconds, (model.weights, model.visible_bias, model.hidden_bias)


class ScikitLearn(Trainer):
    """Runs the loop of `BernoulliRBM.fit`, which itself cannot start from a given model."""

    def __init__(self, rows, start, job):
        from threadpoolctl import threadpool_info

        # NumPy's BLAS does the products. Look before SciPy loads a second one.
        blas = next((pool for pool in threadpool_info() if pool["user_api"] == "blas"), {})

        import sklearn
        from sklearn.neural_network import BernoulliRBM

        self.dtype = np.float32 if job.library == SKLEARN32 else np.float64
        self.rows, self.start, self.model_type = rows.astype(self.dtype), start, BernoulliRBM
        names = (blas.get(key) for key in ("internal_api", "version", "architecture"))
        self.kernel = f"{sklearn.__version__}, {' '.join(filter(None, names))}"

    def train(self, job):
        if not job.resume:
            self.arrays = tuple(array.astype(self.dtype) for array in self.start)
            weights, visible_bias, hidden_bias = self.arrays
            self.model = model = self.model_type(len(hidden_bias), learning_rate=job.rate)
            model.components_ = weights.T
            model.intercept_visible_, model.intercept_hidden_ = visible_bias, hidden_bias
            model.h_samples_ = np.zeros((job.n_chains, len(hidden_bias)), self.dtype)
            self.rng = np.random.RandomState(job.seed)
        begin = perf_counter()
        for _ in range(job.epochs):
            for first in range(0, job.n_rows, job.batch_size):
                self.model._fit(self.rows[first : first + job.batch_size], self.rng)
        return perf_counter() - begin, self.arrays

    def products(self, job):
        """A function for each layout of the weights that does a sweep's two products."""
        visible, weights = self.rows[: job.n_rows].copy(), self.start[0]
        hidden, out = visible @ weights, np.empty_like(visible)
        layouts = (weights, np.asfortranarray(weights))
        return [
            lambda up=up, down=down.T: np.matmul(np.matmul(visible, up, out=hidden), down, out=out)
            for up in layouts
            for down in layouts
        ]


class PyTorch(Trainer):
    """CD-k and PCD-k with no autograd, in place, and with gradient and step in one product.

    Potts sites are one-hot and drawn by inverting the cumulative sum, which beats `multinomial`.
    """

    def __init__(self, rows, start, job):
        import torch

        torch.set_num_threads(job.n_threads)
        torch.set_grad_enabled(False)
        torch.set_flush_denormal(True)  # As tauboltz does.
        self.torch, self.rows = torch, torch.tensor(rows)
        self.n_states = start[0].shape[1] if start[0].ndim == 3 else None
        if self.n_states:
            self.rows = torch.nn.functional.one_hot(self.rows.long(), self.n_states).flatten(1)
        self.rows = self.rows.float()
        weights, visible_bias, hidden_bias = map(torch.from_numpy, start)
        self.start = weights.flatten(0, -2), visible_bias.flatten(), hidden_bias
        self.tensors = [torch.empty_like(tensor) for tensor in self.start]
        blas = "MKL" if torch.backends.mkl.is_available() else "default BLAS"
        held = os.environ.get("MKL_ENABLE_INSTRUCTIONS", "its own choice")
        capability = torch.backends.cpu.get_cpu_capability()
        self.kernel = f"{torch.__version__}, {blas} ({held}), ATen {capability}"

    def bernoulli(self, mean):
        return self.torch.rand_like(mean).lt_(mean)

    def draw_visible(self, field):
        if not self.n_states:
            return self.bernoulli(field.sigmoid_())
        sites = field.view(-1, self.n_states)
        cumulative = sites.exp_().cumsum_(1)
        level = self.torch.rand(len(sites), 1).mul_(cumulative[:, -1:])
        states = self.torch.searchsorted(cumulative, level).clamp_(max=self.n_states - 1)
        sites.zero_().scatter_(1, states, 1.0)
        return field

    def train(self, job):
        torch, size = self.torch, job.batch_size
        if not job.resume:
            torch.manual_seed(job.seed)
            self.hidden = None
            for tensor, start in zip(self.tensors, self.start, strict=True):
                tensor.copy_(start)
        (weights, visible_bias, hidden_bias), hidden = self.tensors, self.hidden
        # The batch is stacked on the chains, so that one product gives the whole gradient.
        visible = torch.empty(2 * size, len(visible_bias))
        means = torch.empty(2 * size, len(hidden_bias))
        signs = torch.cat([torch.ones(size), -torch.ones(size)]) * (job.rate / size)

        def hidden_means(part):
            return torch.addmm(hidden_bias, visible[part], weights, out=means[part]).sigmoid_()

        begin = perf_counter()
        with torch.inference_mode():
            for _ in range(job.epochs):
                for batch in torch.randperm(job.n_rows).split(size):
                    torch.index_select(self.rows, 0, batch, out=visible[:size])
                    persists = hidden is not None and job.estimator == "pcd"
                    if not persists:
                        hidden = self.bernoulli(hidden_means(slice(size)))
                    for sweep in range(1, job.k + 1):
                        field = torch.addmm(visible_bias, hidden, weights.T)
                        visible[size:] = self.draw_visible(field)
                        # Where the chains do not need the batch's means, one product gives both.
                        hidden_means(slice(0 if persists and sweep == 1 else size, None))
                        if sweep < job.k or job.estimator == "pcd":
                            hidden = self.bernoulli(means[size:])
                    weights.addmm_(visible.T, means.mul_(signs[:, None]))
                    visible_bias.addmv_(visible.T, signs)
                    hidden_bias += means.sum(0)
        self.hidden = hidden
        return perf_counter() - begin, [tensor.numpy() for tensor in self.tensors]

    def products(self, job):
        """As `ScikitLearn.products`."""
        visible, weights, mm = self.rows[: job.n_rows].clone(), self.start[0], self.torch.mm
        hidden, out = visible @ weights, self.torch.empty_like(visible)
        layouts = (weights, weights.T.contiguous().T)
        return [
            lambda up=up, down=down.T: mm(mm(visible, up, out=hidden), down, out=out)
            for up in layouts
            for down in layouts
        ]


class Cdtau(Trainer):
    """Talks to one R process, which times each call itself."""

    def __init__(self, rows, start, job):
        self.folder, self.shape = tempfile.TemporaryDirectory(), start[0].shape
        folder = Path(self.folder.name)
        rows.astype(np.float32).tofile(folder / "rows")
        np.concatenate([array.ravel("F") for array in start]).tofile(folder / "start")
        script = Path(__file__).with_name("cdtau_trainer.R")
        self.process = subprocess.Popen(
            ["Rscript", script, folder, *map(str, (len(rows), *self.shape))],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            env=os.environ | {"OPENBLAS_VERBOSE": "2"},  # OpenBLAS then names its kernel.
        )
        said, self.pid = self.answer()
        self.kernel = ", ".join(reversed(said))

    def answer(self):
        """The lines that R printed before its next answer, and that answer."""
        said = []
        for line in self.process.stdout:
            if line.startswith("answer "):
                return said, line.removeprefix("answer ").strip()
            said.append(line.strip())
        raise RuntimeError("R stopped:\n" + "\n".join(said))

    def train(self, job):
        sizes = (job.k, job.n_rows, job.epochs, job.batch_size, job.n_chains, job.n_threads)
        saves = job.measure == "likelihood"  # Otherwise the disk would work in another's turn.
        settings = (job.estimator, job.rate, *sizes, job.seed, int(job.resume), int(saves))
        print(*settings, file=self.process.stdin, flush=True)
        seconds, steps = map(float, self.answer()[1].split())
        if job.estimator == "ucd":
            self.note = f"{steps:.1f} coupled steps a pair"
        if not saves:
            return seconds, None
        flat = np.fromfile(Path(self.folder.name) / "end", np.float32)
        n_visible, n_hidden = self.shape
        weights, *biases = np.split(flat, [n_visible * n_hidden, n_visible * (n_hidden + 1)])
        return seconds, (weights.reshape(self.shape, order="F"), *biases)

    def close(self):
        self.process.communicate()
        self.folder.cleanup()


TRAINERS = {
    OURS: Tauboltz,
    SKLEARN32: ScikitLearn,
    SKLEARN64: ScikitLearn,
    TORCH: PyTorch,
    CDTAU: Cdtau,
}
