"""What is measured: each row of the report, its jobs and its target."""

from dataclasses import dataclass, replace

OURS = "tauboltz"
SKLEARN32, SKLEARN64 = "scikit-learn float32", "scikit-learn float64"
TORCH, CDTAU = "PyTorch", "cdtau"
PEERS = (SKLEARN32, SKLEARN64, TORCH, CDTAU)
GOAL = -240.0  # The exact test log-likelihood that the "likelihood" row races to.


@dataclass(frozen=True)
class Job:
    """The work of one contender, in one process. `data` and `model` name `Inputs` files."""

    data: str = "binary"
    model: str = ""
    library: str = OURS
    measure: str = "update"
    estimator: str = "pcd"
    k: int = 1
    n_rows: int = 2500
    epochs: int = 1
    batch_size: int = 100
    n_chains: int = 100
    rate: float | None = 0.02  # None is tauboltz's default optimizer, with centring.
    n_threads: int = 1
    n_ranks: int = 1
    seed: int = 0
    resume: bool = False  # For peers: go on from the last run's model.


@dataclass(frozen=True)
class Row:
    """A job for each model, compared with the fastest of `peers`, or else with `baseline`.

    `baseline` holds the fields in which tauboltz's second job differs from its first. The target is
    the least ratio of the other side's time to ours.
    """

    work: str
    job: Job
    target: float | None
    peers: tuple[str, ...] = ()
    baseline: dict[str, int | str] | None = None
    models: tuple[str, ...] = ("fashion-fresh", "fashion-trained")
    unit: str = "ms"


UCD = Job(estimator="ucd", n_rows=1500)
BARS = Job(data="bars", n_rows=32, batch_size=32, n_chains=1000, rate=0.1)
BARS_MODELS = ("bars-fresh", "bars-trained")

ROWS = {
    "pcd": Row("PCD-1, 784 x 500, batch 100", Job(n_rows=10_000), 4, PEERS),
    "cd10": Row("CD-10, the same", Job(estimator="cd", k=10, n_rows=2000), 4, (TORCH, CDTAU)),
    "ucd": Row("`UCD.paper`, 100 pairs, the same", UCD, 8, (CDTAU,)),
    "defaults": Row(
        "`BernoulliRBM().fit`, float64 input",
        Job(measure="defaults", n_rows=600, epochs=10, batch_size=10),
        10,
        (SKLEARN64,),
        models=("own-fresh",),
    ),
    "bars-cd": Row(
        "Bars-and-stripes, 16 x 16, 1,000 chains, CD-1",
        replace(BARS, estimator="cd", epochs=500),
        10,
        (CDTAU,),
        models=BARS_MODELS,
    ),
    "bars-ucd": Row(
        "The same, `UCD.paper`",
        replace(BARS, estimator="ucd", epochs=100),
        10,
        (CDTAU,),
        models=BARS_MODELS,
    ),
    "grey": Row("Grey levels, PCD-1, 784 x 500", Job(data="grey", n_rows=4000), 2, PEERS),
    "large": Row(
        "Random bits, PCD-1, 4,096 x 4,096, batch 256",
        Job(data="bits", n_rows=768, batch_size=256, n_chains=256),
        1.5,
        (SKLEARN32, TORCH, CDTAU),
        models=("large-fresh",),
    ),
    "potts": Row(
        "Potts, PCD-1, 53 x 21 x 200, batch 100",
        Job(data="sequences", n_rows=10_000),
        3,
        (TORCH,),
        models=("potts-fresh",),
    ),
    "likelihood": Row(
        f"Until a test log-likelihood of {GOAL:g}, 784 x 16, batch 50",
        Job(measure="likelihood", n_rows=60_000, batch_size=50, n_chains=50, rate=0.05),
        20,
        (SKLEARN32, TORCH, CDTAU),
        models=("narrow-fresh",),
    ),
    "sweep": Row(
        "A sweep of one chain in 100, against its two products by BLAS",
        Job(measure="sweep", n_rows=100, k=200),
        None,
        (SKLEARN32, TORCH),
        unit="us",
    ),
    "annealing": Row(
        "A step of annealing against a plain sweep, of one chain in 512",
        Job(measure="annealing", n_rows=512, k=200),
        0.77,
        baseline={"measure": "sweep"},
        unit="us",
    ),
    "sampling": Row(
        "One of 2,000 samples against one plain sweep of as many chains",
        Job(measure="sampling", n_rows=2000, k=50),
        None,
        baseline={"measure": "sweep"},
        models=("fashion-trained",),
        unit="us",
    ),
    "threads-ucd": Row(
        "Two threads against one, `UCD.paper`",
        replace(UCD, n_threads=2),
        1.8,
        baseline={"n_threads": 1},
    ),
    "threads-pcd": Row(
        "Two threads against one, PCD-1",
        Job(n_rows=20_000, n_threads=2),
        1.6,
        baseline={"n_threads": 1},
    ),
    "mpi": Row(
        "Two MPI ranks against one, `UCD.paper`, 1,000 pairs",
        replace(UCD, n_rows=500, n_chains=1000, n_ranks=2),
        1.7,
        baseline={"n_ranks": 1},
    ),
    "mapped": Row(
        "An epoch on 100,000 memory-mapped rows against 1,000,000, 784 x 16",
        Job(data="mapped-100000", measure="mapped"),
        None,
        baseline={"data": "mapped-1000000"},
        models=("narrow-fresh",),
    ),
}
