"""Jobs of one, two and three ranks, which must agree with each other."""

import numpy as np
import pytest

from cluster.jobs import MPIEXEC, RANKS, finish, needs_mpi, results
from tauboltz._cluster import available_cpus

pytestmark = needs_mpi
SIZES = (3, 2, 1)  # In this order, the jobs hand their checkpoints on.


@pytest.fixture(scope="module")
def jobs(tmp_path_factory):
    """For each size of job, what each rank found."""
    folder = tmp_path_factory.mktemp("jobs")
    for size in SIZES:
        assert finish([MPIEXEC, "-n", size, *RANKS, "survey", folder]) == (0, "")
    return {size: results(folder, size) for size in SIZES}


def differences(found, expected, tolerance):
    assert found.keys() == expected.keys()
    return [
        name
        for name, values in found.items()
        if values.shape != expected[name].shape
        or not np.allclose(values, expected[name], rtol=tolerance, atol=tolerance)
    ]


def trained_differences(found, expected):
    """Annealing's pilots magnify a parameter's last bit to 2e-4. Another seed moves it by 5e-3."""
    beyond_pilots = differences(found, expected, 1e-3)
    beyond_rounding = differences(found, expected, 1e-5)
    return [name for name in beyond_rounding if "annealed" not in name or name in beyond_pilots]


@pytest.mark.parametrize(
    "part",
    [
        "gradients",
        "models",
        "evaluations",
        "modes",
        "diagnoses",
        "features",
        "shares",
        "resumptions",
    ],
)
@pytest.mark.parametrize("size", [2, 3])
def test_all_ranks_end_with_the_same_bits(jobs, size, part):
    for other in jobs[size][1:]:
        assert not differences(other[part], jobs[size][0][part], 0)


@pytest.mark.parametrize("part", ["gradients", "diagnoses", "shares"])
@pytest.mark.parametrize("size", [2, 3])
def test_the_number_of_ranks_changes_only_the_rounding(jobs, size, part):
    assert not differences(jobs[size][0][part], jobs[1][0][part], 1e-5)


@pytest.mark.parametrize("size", [2, 3])
def test_the_number_of_ranks_changes_a_trained_model_only_by_rounding(jobs, size):
    assert not trained_differences(jobs[size][0]["models"], jobs[1][0]["models"])


@pytest.mark.parametrize("size", [2, 3])
def test_likelihoods_agree_to_rounding_or_within_their_errors(jobs, size):
    for name, (value, error) in jobs[size][0]["evaluations"].items():
        expected, expected_error = jobs[1][0]["evaluations"][name]
        is_drawn_by_rank = "gap" in name
        tolerance = 1e-5 + is_drawn_by_rank * 5 * np.hypot(error, expected_error)
        assert value == pytest.approx(expected, abs=tolerance), name


@pytest.mark.parametrize("size", [2, 3])
def test_samples_and_balancing_do_not_depend_on_the_ranks(jobs, size):
    found, expected = (jobs[n][0]["modes"] for n in (size, 1))
    np.testing.assert_array_equal(found["samples"], expected["samples"])
    np.testing.assert_allclose(found["balanced"], expected["balanced"], atol=1e-3)
    np.testing.assert_allclose(found["trained"], expected["trained"], atol=0.3)


@pytest.mark.parametrize("size", [2, 3])
def test_a_callback_on_the_first_rank_alone_edits_and_stops_every_rank(jobs, size):
    assert jobs[size][-1]["features"]["edited"][:2].tolist() == [14, 3]


@pytest.mark.parametrize("size", [2, 3])
def test_early_stopping_stops_where_it_would_alone(jobs, size):
    found, expected = (jobs[n][0]["features"]["stopped"] for n in (size, 1))
    np.testing.assert_allclose(found, expected, atol=1e-4)
    assert found[0] < 100


@pytest.mark.parametrize("size", [2, 3])
def test_an_update_makes_one_sum_over_the_ranks(jobs, size):
    sums = {name: n for name, n in jobs[size][0]["costs"].items() if name != "threads"}
    assert set(sums.values()) == {1}


@pytest.mark.parametrize("size", SIZES)
def test_ranks_do_not_start_more_threads_than_there_are_cpus(jobs, size):
    assert sum(rank["costs"]["threads"] for rank in jobs[size]) <= max(len(available_cpus()), size)


@pytest.mark.parametrize("size", [2, 3])
def test_a_rank_reads_only_its_share_of_a_file(jobs, size):
    found = jobs[size][0]["shares"]
    for name, values in found.items():
        np.testing.assert_array_equal(values, found[f"{name.split()[0]} memory"])


@pytest.mark.parametrize("size", SIZES)
def test_a_checkpoint_resumes_with_the_same_bits_on_as_many_ranks(jobs, size):
    found = jobs[size][0]
    unbroken = {name: found["models"][name.replace("own", "uneven")] for name in own(found)}
    assert not differences(own(found), unbroken, 0)


def own(found):
    return {name: values for name, values in found["resumptions"].items() if name.endswith("own")}


def test_a_checkpoint_resumes_on_another_number_of_ranks(jobs):
    relayed = {
        name: jobs[2][0]["resumptions"][name.replace("own", "relay")] for name in own(jobs[1][0])
    }
    assert not trained_differences(relayed, own(jobs[1][0]))
