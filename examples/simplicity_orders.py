"""Watch a perceptron and an RBM take up the statistics of their data one order at a time.

The perceptron's task, two rectangles, is that of Refinetti, Ingrosso and Goldt (ICML 2023).
"""

import argparse

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_digits

import tauboltz as tb
from tauboltz import simplicity

IDEAL = (0, 1)


def show_perceptron(plane, ax, n_rows):
    random = np.random.default_rng(0)
    y = random.choice([-1, 1], n_rows)
    X = np.outer(y, [1.5, 1]) + random.uniform(-1, 1, (n_rows, 2)) * [2, 0.9]
    classifiers = {f"order {order}": simplicity.perceptron(X, y, order) for order in (0, 1, 3)}
    plane.scatter(*X[:2000].T, c=y[:2000], s=2, cmap="coolwarm", alpha=0.4)
    for (name, classifier), style in zip(classifiers.items(), (":", "--", "-"), strict=True):
        slope, intercept = (
            -np.array([classifier.weights[0], classifier.bias]) / classifier.weights[1]
        )
        plane.axline((0, intercept), slope=slope, color="black", linestyle=style, label=name)
        print(f"{name:<24} {classifier.angle(IDEAL):.1f} degrees from the ideal weight")
    plane.set(title="boundaries", xlabel="$x_1$", ylabel="$x_2$")
    plane.legend(loc="lower right", fontsize="small")

    sources = {"real data": (X, y)}
    for kind in ("isotropic", "gaussian"):
        sources[f"{kind} clone"] = simplicity.clone(X, y, kind, seed=0)
    times = np.geomspace(0.01, 5000, 60)
    flows = {name: simplicity.perceptron_flow(*rows, times) for name, rows in sources.items()}
    for name, flow in flows.items():
        print(f"flow on {name:<16} {flow.angles(IDEAL)[-1]:.1f} degrees at time {times[-1]:,.0f}")
    simplicity.plot_flows(flows, IDEAL, classifiers=classifiers, ax=ax).set(title="gradient flow")


def show_rbm(ax, epochs, n_samples):
    X = load_digits().data > 7
    weights = np.random.default_rng(0).normal(0, 0.01, (64, 32))
    # Zero biases, since train would give a fresh RBM the data's means at once.
    rbm = tb.RBM.from_arrays(weights, np.zeros(64), np.zeros(32))
    tracker = simplicity.CumulantTracker(X, n_samples=n_samples, seed=0)
    tracker.record(rbm, 0)
    options = {"estimator": tb.PCD(5), "optimizer": tb.SGD(0.05), "batch_size": 600}
    tb.train(rbm, X, epochs=epochs, callbacks=[tracker], seed=0, **options)
    for order, errors in enumerate(tracker.errors.T, 1):
        halved = tracker.updates[errors < errors[0] / 2]
        when = f"halved by update {halved[0]:,}" if len(halved) else "not yet halved"
        print(f"RBM, error of order {order}    {when}")
    tracker.plot(ax).set(title="an RBM on 8 x 8 digits")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="fewer rows and updates")
    parser.add_argument("--out", default="simplicity_orders.png")
    arguments = parser.parse_args()
    figure, axes = plt.subplots(1, 3, figsize=(11, 3.4), layout="constrained")
    show_perceptron(axes[0], axes[1], 5000 if arguments.quick else 200_000)
    show_rbm(axes[2], *((10, 500) if arguments.quick else (6000, 5000)))
    figure.savefig(arguments.out, dpi=90)


if __name__ == "__main__":
    main()
