"""What each rank of a test job runs: python ranks.py JOB FOLDER [ARGUMENT...]."""

import contextlib
import itertools
import os
import pickle
import signal
import sys
import warnings
from pathlib import Path

import numpy as np

import tauboltz as tb
from evaluate import wide_models as wide
from training import cases
from training.cases import ESTIMATORS, fit, new_model, parameters, random_model, rows, with_gaps

STEADY = {"optimizer": tb.SGD(0.02, 0.5), "centered": True}
SHAPES = {  # Shares are uneven on two and on three ranks.
    "uneven": lambda X: X,
    "two rows": lambda X: X[:2],
    "weighted": lambda X: tb.Dataset(X, weights=np.maximum(np.arange(len(X)) - 20, 0)),
    "gaps": lambda X: with_gaps(X),
    "one gap": lambda X: tb.Dataset(
        np.vstack([X, np.where(np.arange(6) == 2, np.nan, X[0])]), missing="marginalize"
    ),
}


def problems():
    """Yield a name, the units, the estimator and the data of each problem."""
    for units, name in cases.combinations(cases.EACH_UNIT_ONCE + cases.OTHER_MODELS):
        yield f"{units} {name} uneven", units, ESTIMATORS[name], rows(units, 41)
    for units, name in cases.combinations(cases.EACH_UNIT_ONCE):
        for shape in list(SHAPES)[1:] if units == "binary-binary" else ["two rows", "gaps"]:
            if (units, name, shape) != ("gaussian-spin", "exact", "gaps"):
                data = SHAPES[shape](rows(units, 41))
                yield f"{units} {name} {shape}", units, ESTIMATORS[name], data
    grey = np.vstack([rows(n_rows=30), 0.2 + rows(n_rows=11) / 2])  # One share is all bits.
    for name, estimator in ESTIMATORS.items():
        yield f"{name} grey", "binary-binary", estimator, grey
        yield f"{name} drawn", "binary-binary", estimator, tb.Dataset(grey, binarize=True)


def gradients(comm):
    found = {}
    for name, units, estimator, data in problems():
        model = new_model(units) if units in cases.OTHER_MODELS else random_model(units)
        if "fallback" in name and units == "binary-binary":
            model.weights *= 10  # Pairs of the milder model meet within any budget.
        each = tb.gradient(model, data, estimator, comm=comm, seed=0, n_threads=1)
        stats = each.stats
        counts = [stats.sweeps, stats.pilot_sweeps, stats.unbiased, *stats.meeting_times]
        found[name] = np.concatenate([parameters(each), counts])
    return found


def models(comm):
    found = {}
    for name, units, estimator, data in problems():
        model = new_model(units, seed=comm.rank)  # The first rank's is trained.
        fit(model, data, estimator, comm=comm, epochs=2, **STEADY)
        found[name] = parameters(model)
    return found


def evaluations(comm):
    found, options = {}, {"comm": comm, "seed": 0, "n_threads": 1}
    for units in cases.EACH_UNIT_ONCE:
        model, X = random_model(units), rows(units, 41)
        for shape in ("two rows", "weighted", "one gap"):
            prepare = SHAPES[shape]
            for method in ("auto", "ais", "pseudo"):
                if method != "pseudo" or not ("gap" in shape or units.startswith("gaussian")):
                    each = tb.log_likelihood(
                        model, prepare(X), method=method, n_steps=50, **options
                    )
                    found[f"{units} {shape} {method}"] = np.array([each.value, each.stderr])
    each = tb.log_likelihood(random_model("binary-binary"), rows(), method="ais", **options)
    found["tuned"] = np.array([each.value, each.stderr])
    return found


def modes(comm):
    """Sample a wide model with far modes, and balance it."""
    law, options = wide.groups("binary"), {"comm": comm, "seed": 0, "n_threads": 1}
    samples = law.model.sample(200, max_seconds=0.1, **options)
    gain = tb.balance(law.model, law.draw(301, corner=1), max_seconds=0.2, **options).gain
    trained = new_model()
    fit(trained, with_gaps(rows(n_rows=41)), comm=comm, balance=True, **STEADY)
    balanced = np.append(parameters(law.model), gain)
    return {"samples": samples, "balanced": balanced, "trained": parameters(trained)}


def diagnoses(comm):
    found = tb.diagnose(random_model(scale=1), rows(n_rows=41), n_pairs=20, comm=comm, seed=0)
    return {"binary": np.array([*found.meeting_times, *(b.value for b in found.cd_bias.values())])}


def features(comm):
    """No seed, tiny batches, threads, early stopping, and a callback on one rank alone."""

    def edit_then_stop(status):
        status.model.hidden_bias[0] = 3
        return status.epoch == 2

    model, wide, stopped = new_model(seed=None), new_model(n_visible=130, n_hidden=70), new_model()
    callbacks = [edit_then_stop] if comm.rank == 0 else []
    edited = fit(model, rows(n_rows=7), comm=comm, seed=None, batch_size=1, callbacks=callbacks)
    fit(wide, rows(n_rows=900, n_columns=130), comm=comm, batch_size=900, n_threads=1 + comm.rank)
    options = {"validation": rows(n_rows=1100, seed=1), "patience": 3, "optimizer": tb.Adam(0.03)}
    history = fit(stopped, rows(n_rows=8), tb.Exact(), comm=comm, epochs=100, l2=0, **options)
    return {
        "edited": np.array([len(edited), model.hidden_bias[0], *parameters(model)]),
        "wide": parameters(wide),
        "stopped": np.array([len(history), history.best_epoch, *history.validation]),
    }


def costs(comm):
    """Count the sums over ranks and the threads, and note the rows that are read."""

    class Counting(type(comm)):
        def Allreduce(self, *arguments):
            sums.append(1)
            super().Allreduce(*arguments)

    found = {}
    for name in ("cd", "pcd", "pt", "exact", "paper"):
        sums = []
        history = fit(new_model(), rows(), ESTIMATORS[name], comm=Counting(comm))
        found[name] = len(sums) / len(history)
    return found | {"threads": tb._cluster.Cluster(comm).count_cpus()}


def shares(comm, folder):
    """Train from files of this rank's own, in which the other ranks' rows would be refused."""
    found = {}
    for units in ("binary-binary", "potts-binary", "gaussian-binary"):
        X = rows(units, 1100)
        own = np.full_like(X, np.inf)
        share = slice(len(X) * comm.rank // comm.size, len(X) * (comm.rank + 1) // comm.size)
        own[share] = X[share]
        stem = folder / f"{units}-{comm.size}-{comm.rank}"
        np.save(f"{stem}.npy", own)
        sources = {"memory": X, "map": np.load(f"{stem}.npy", mmap_mode="r")}
        with contextlib.suppress(ImportError):
            import h5py

            with h5py.File(f"{stem}.h5", "w") as file:
                file["samples"] = own
            sources["hdf5"] = h5py.File(f"{stem}.h5")["samples"]
        for name, data in sources.items():
            model = new_model(units)
            fit(model, data, comm=comm, epochs=1, batch_size=300, validation=data, **STEADY)
            score = tb.log_likelihood(model, data, comm=comm, seed=0).value
            found[f"{units} {name}"] = np.append(parameters(model), score)
    return found


def resumptions(comm, folder):
    """Make one more epoch of each run in the folder, and of one that this job makes whole."""
    found = {}
    for units, name in zip(itertools.cycle(cases.EACH_UNIT_ONCE), ESTIMATORS):
        options = {"comm": comm, "estimator": ESTIMATORS[name], **STEADY}
        relay, own = (folder / f"{units}-{name}-{end}.npz" for end in ("relay", comm.size))
        for label, path, stops in [("relay", relay, [4 - comm.size]), ("own", own, [1, 2])]:
            for epochs in stops:
                model = new_model(units)
                fit(model, rows(units, 41), checkpoint=path, epochs=epochs, **options)
            found[f"{units} {name} {label}"] = parameters(model)
    return found


def report(comm, folder, results):
    everyone = comm.gather(results)
    if comm.rank == 0:
        (folder / f"results-{comm.size}.pickle").write_bytes(pickle.dumps(everyone))


def survey(comm, folder):
    parts = (gradients, models, evaluations, modes, diagnoses, features, costs)
    results = {part.__name__: part(comm) for part in parts}
    report(
        comm,
        folder,
        results | {part.__name__: part(comm, folder) for part in (shares, resumptions)},
    )


def brief(comm, folder):
    """Train a model whose gradient is large enough to show in a network's counters."""
    model = new_model(n_visible=200, n_hidden=100)
    fit(model, rows(n_columns=200), tb.UCD(budget=2000), comm=comm, **STEADY)
    report(comm, folder, (parameters(model), os.readlink("/proc/self/ns/net")))


def fail(comm, folder, how):
    """Train without end, until something happens to the last rank."""

    def rate(update):
        if update == 30 and comm.rank == comm.size - 1:
            (folder / "running").touch()
            if how == "exception":
                raise RuntimeError("the schedule broke")
            if how.startswith("SIG"):
                os.kill(os.getpid(), getattr(signal, how))
        return 1e30 if how == "divergence" and update > 30 else 0.02

    X, options = rows(n_rows=41), {"epochs": 10**8, "checkpoint": folder / "run.npz"}
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if how == "value":
        X[40, 1] = 7
    if comm.rank == comm.size - 1:
        X = X[:-1] if how == "share" else X
        options |= {"setting": {"l1": -1}, "epochs": {"epochs": 5}}.get(how, {})
    if how == "model":
        tb.gradient(new_model(seed=comm.rank), X, comm=comm)
    fit(new_model(), X, comm=comm, optimizer=tb.SGD(rate, 0.5), centered=True, **options)


if __name__ == "__main__":
    from mpi4py import MPI

    warnings.simplefilter("ignore", tb.BiasWarning)
    globals()[sys.argv[1]](MPI.COMM_WORLD, Path(sys.argv[2]), *sys.argv[3:])
