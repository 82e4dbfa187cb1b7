"""Train an RBM on haplotypes with the defaults, draw artificial ones, and compare the two.

Each file is an .npz with 0/1 `samples` and their `labels`, or anything else that `load_data` reads
with labels. Without files, the haplotypes are simulated.
"""

import argparse

import numpy as np

import tauboltz as tb


def simulated(n_rows, n_sites):
    """Training and test rows of four populations that have drifted from one ancestor."""
    rng = np.random.default_rng(0)
    ancestral = rng.uniform(0.1, 0.9, n_sites)
    frequencies = rng.beta(2 * ancestral, 2 * (1 - ancestral), (4, n_sites))
    for size in (n_rows, n_rows // 2):
        groups = rng.choice(4, size, p=[0.4, 0.3, 0.2, 0.1])
        rows = rng.random((size, n_sites)) < frequencies[groups]
        yield tb.Dataset(rows, labels=np.array(list("ABCD"))[groups])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", nargs=2, metavar=("TRAIN", "TEST"), help="files of haplotypes")
    parser.add_argument("--hidden", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--quick", action="store_true", help="a short run on a few sites")
    parser.add_argument("--out", default="artificial_genomes.png")
    arguments = parser.parse_args()

    size = (600, 60) if arguments.quick else (4000, 800)
    train, test = map(tb.load_data, arguments.data) if arguments.data else simulated(*size)
    rbm = tb.RBM(train.shape[1], 8 if arguments.quick else arguments.hidden, seed=arguments.seed)
    history = tb.train(rbm, train, epochs=40 if arguments.quick else None, seed=arguments.seed)
    print(history, "\nBalancing:", history.balancing)
    print("Test log-likelihood:", tb.log_likelihood(rbm, test, seed=arguments.seed))

    comparison = tb.compare(rbm.sample(len(test), seed=arguments.seed), train, test)
    print(comparison)
    comparison.plot().savefig(arguments.out, dpi=80)


if __name__ == "__main__":
    main()
