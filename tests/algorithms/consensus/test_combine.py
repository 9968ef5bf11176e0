import itertools
import tracemalloc

import numpy as np
import pytest

from partita import Combiner, InputError, PartitaWarning, combine
from partita.engines.voting.overlap import Overlap
from partita.kernels import BlockPool, _votes
from partita.metrics import adjusted_rand


def noisy_copies(truth, count, share, seed=0):
    rng, k = np.random.default_rng(seed), truth.max() + 1
    guesses = rng.integers(k, size=(count, len(truth)))
    copies = np.where(rng.random(guesses.shape) < share, guesses, truth)
    return [rng.permutation(k)[copy] for copy in copies]


def test_label_names_and_member_order():
    members = [[0, 0, 0, 1, 1, 1], [1, 1, 1, 0, 0, 0], [5, 5, 7, 7, 9, 9]]
    for order in itertools.permutations(members):
        assert combine(order, 2).tolist() == [0, 0, 0, 1, 1, 1]


@pytest.mark.parametrize("n", [40, 12_000])
def test_names_order_and_threads_do_not_matter_even_on_noise(n):
    rng = np.random.default_rng(n)
    members = [rng.integers(k, size=n) for k in (2, 3, 5, 7, 4)]
    renamed = [rng.permutation(50)[labels] for labels in members[::-1]]
    assert np.array_equal(combine(members, 4, n_threads=1), combine(renamed, 4, n_threads=3))


def test_rows_with_no_vote_join_nothing():
    merged = Combiner(2).fit([[0, 0, 1, 1, -1, -1]] * 3)
    assert merged.labels_.tolist() == [0, 0, 1, 1, -1, -1]
    assert merged.confidence_.tolist() == [1, 1, 1, 1, 0, 0]
    assert merged.details() == {"agreement": [1, 1, 1], "stability": [1, 1]}


def test_any_names_and_gaps():
    members = {
        "text": ["a", "a", "a", "b", -1, -1],
        "objects": [None, "x", "x", 7, 7, None],
        "floats": [0.5, 0.5, np.nan, 2.0, 2.0, np.nan],
        "silent": [-1] * 6,
    }
    assert combine(members, 2).tolist() == [0, 0, 0, 1, 1, -1]


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_a_frame_holds_a_labelling_in_each_column(library):
    module = pytest.importorskip(library)
    columns = {"a": ["x", "x", "x", "y", None], "b": [1, 1, None, 2, None]}
    frame = module.table(columns) if library == "pyarrow" else module.DataFrame(columns)
    assert combine(frame, 2).tolist() == [0, 0, 0, 1, -1]


def test_the_evidence_by_hand():
    agreed, other = [0, 0, 0, 0, 1, 1, 1], [0, 0, 0, 1, 1, 1, 1]
    merged = Combiner(2).fit([agreed, agreed, agreed, other])
    assert merged.labels_.tolist() == agreed
    assert merged.confidence_.tolist() == [1, 1, 1, 0.75, 1, 1, 1]
    assert merged.stability_.tolist() == [(3 + 3 / 4) / 4] * 2
    assert merged.agreement_.tolist() == [1, 1, 1, adjusted_rand(agreed, other)]


@pytest.mark.parametrize("sizes", [[300] * 4, [2000, 300, 60], [40] * 300])
def test_recovers_the_truth_from_noisy_copies_with_gaps(sizes):
    truth = np.repeat(np.arange(len(sizes)), sizes)
    members = np.array(noisy_copies(truth, 20, 0.25))
    members[np.random.default_rng(1).random(members.shape) < 0.2] = -1
    assert adjusted_rand(truth, combine(members, len(sizes))) > 0.99


def test_a_tiny_cluster_among_many_rows_is_kept():
    truth = np.repeat([0, 1, 2], [60_000, 40_000, 2])
    assert np.array_equal(combine([truth] * 3, 3), truth)


def test_unrelated_clusters_merge_smallest_first():
    assert combine([[0] * 5 + [1] * 2 + [2]] * 2, 2).tolist() == [0] * 5 + [1] * 3


def test_chooses_the_k_that_agrees_best():
    choice = Combiner().fit(noisy_copies(np.arange(500) % 4, 9, 0.2)).k_choice_
    assert (choice.k, choice.structured) == (4, True)
    assert not Combiner().fit(noisy_copies(np.arange(500) % 4, 9, 1)).k_choice_.structured


def test_memory_is_linear_in_the_rows():
    truth = np.arange(200_000) % 5
    members = noisy_copies(truth, 10, 0.1)
    tracemalloc.start()
    labels = combine(members, 5)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6
    assert adjusted_rand(truth, labels) > 0.999


def test_warns_if_the_members_tell_too_few_rows_apart():
    with pytest.warns(PartitaWarning, match="only 2 of the 3"):
        assert combine([[4, 4, 4, 9]], 3).tolist() == [0, 0, 0, 1]


@pytest.mark.parametrize(("width", "k"), [(3, 3), (40, 30)], ids=["dense", "sparse"])
def test_a_vote_is_a_step_of_k_means_on_the_links(width, k):
    rng = np.random.default_rng(0)
    partitions = rng.integers(width, size=(4, 90), dtype=np.int32)
    labels = (np.arange(90) % k).astype(np.int32)
    links = sum(
        (partition[:, None] == partition) / np.bincount(partition)[partition]
        for partition in partitions
    )
    shares = np.eye(k)[labels] / np.bincount(labels)
    scores = 2 * links @ shares - np.diag(shares.T @ links @ shares)
    scores[links @ shares == 0] = -np.inf
    with BlockPool(1) as pool:
        votes = Overlap.of(partitions, labels, k).vote(partitions, pool)
    np.testing.assert_allclose(scores[np.arange(90), votes], scores.max(axis=1))


def test_merges_are_those_of_wards_method():
    from scipy.cluster.hierarchy import linkage

    points = np.random.default_rng(0).normal(size=(30, 3))
    names, expected = list(range(30)), []
    for first, second, *_ in linkage(points, "ward").astype(int):
        expected.append(sorted([names[first], names[second]]))
        names.append(expected[-1][0])
    assert _votes.agglomerate(points @ points.T, np.full(30, 1 / 30), True).tolist() == expected


@pytest.mark.parametrize(
    ("partitions", "k", "message"),
    [
        ([], 2, "1 to 1,000"),
        ([[0, 1]] * 1001, 2, "1 to 1,000"),
        ([0, 1, 1], 2, "one for each row"),
        ([[0, 1, 1], [0, 1]], 2, "labelling 1 .* has 2 labels"),
        ([[-1, -1]], 2, "every label is -1"),
        ([[0, 1]], 3, "cannot make 3"),
        ([range(5000)], 4000, "at most 3,000"),
        ("abc", 2, "list of labellings"),
    ],
)
def test_refusals(partitions, k, message):
    with pytest.raises(InputError, match=message):
        combine(partitions, k)
