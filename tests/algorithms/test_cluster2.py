import itertools
import math

import numpy as np
import pytest

from partita import Cluster2, InputError, as_table, listening
from partita.algorithms.cluster2.stars import star
from partita.concepts import LEF
from partita.concepts.evidence import Evidence
from partita.concepts.space import bits_of, levels_of
from partita.metrics import adjusted_rand

ROWS = ["0a01", "0b00", "0c12", "1a02", "1c11", "2a10", "2b01", "2b12", "2c00", "2c22"]
EVENTS = {f"x{j + 1}": [r[j] if j == 1 else int(r[j]) for r in ROWS] for j in range(4)}
SCHEMA = {
    "x1": {"kind": "linear"},
    "x2": {"kind": "structured", "tree": {"f": ["b", "c"]}},
    "x3": {"kind": "linear"},
    "x4": {"kind": "nominal"},
}


def test_the_ten_events_of_the_paper():
    lines = []
    with listening(trace=lines.append):
        model = Cluster2(2, seeds=[0, 1], schema=SCHEMA).fit(EVENTS)
    assert [line.strip() for line in lines[:15]] == [
        "iteration 1: seeds e1, e2",
        "star of e1: {[x2=a][x3≤1], [x4=1∨2]}",
        "star of e2: {[x2=f], [x4=0∨2]}",
        "best cover: [x2=a][x3≤1]; [x2=f]",
        "[x2=a][x3≤1]: sparseness 15, complexity 2",
        "[x2=f]: sparseness 47, complexity 1",
        "sparseness 62, complexity 3: the best so far",
        "iteration 2: seeds e4, e8",
        "star of e4: {[x1≤1][x3≤1], [x2=a][x3≤1], [x3=0]}",
        "star of e8: {[x1=2], [x2=f], [x3≥1]}",
        "best cover: [x1≤1][x3≤1]; [x1=2]",
        "[x1≤1][x3≤1]: sparseness 31, complexity 2",
        "[x1=2]: sparseness 22, complexity 1",
        "sparseness 53, complexity 3: the best so far",
        "iteration 3: seeds e1, e8",
    ]
    assert [line for line in lines if "seeds" in line][3:] == ["iteration 4: seeds e2, e6"]
    assert model.scores_ == {"sparseness": 53, "complexity": 3}
    assert [str(rule) for rule in model.rules_] == ["x1 = 2", "x1 ≤ 1 and x3 ≤ 1"]
    assert model.labels_.tolist() == [1] * 5 + [0] * 5


def random_table(seed, n_rows=12):
    rng = np.random.default_rng(seed)
    cells = rng.integers(4, size=(3, n_rows))
    cells[:, :4] = rng.permuted(np.tile(np.arange(4), (3, 1)), axis=1)  # every value occurs
    names = np.array(list("abcd"))
    schema = {"l": {"kind": "linear"}, "s": {"tree": {"f": ["a", "b"], "g": ["f", "c"]}}}
    return as_table({"n": names[cells[0]], "l": cells[1], "s": names[cells[2]]}, schema), cells.T


#: Every reference that a nominal, a linear and that structured variable can have.
REFERENCES = [
    [set(s) for size in range(1, 5) for s in itertools.combinations(range(4), size)],
    [set(range(low, high + 1)) for low in range(4) for high in range(low, 4)],
    [{0}, {1}, {2}, {3}, {0, 1}, {0, 1, 2}, {0, 1, 2, 3}],
]


def covers(complex_, event):
    return all(value in reference for value, reference in zip(event, complex_, strict=True))


@pytest.mark.parametrize("seed", range(15))
def test_a_star_is_every_maximally_general_complex(seed):
    table, cells = random_table(seed)
    own, *others = np.random.default_rng(seed).permutation(
        np.unique(cells, axis=0, return_index=True)[1]
    )[:4]
    fitting = [
        complex_
        for complex_ in itertools.product(*REFERENCES)
        if covers(complex_, cells[own]) and not any(covers(complex_, cells[o]) for o in others)
    ]
    expected = {
        tuple(map(bits_of, c))
        for c in fitting
        if not any(c != d and all(map(set.issubset, c, d)) for d in fitting)
    }
    evidence = Evidence(table)
    found = map(evidence.space.unpack, star(evidence, own, others, LEF("sparseness"), 100))
    assert {tuple(box.get(v, 0b1111) for v in range(3)) for box in found} == expected
    assert len(star(evidence, own, others, LEF("sparseness"), 2)) <= 2


@pytest.mark.parametrize("seed", range(15))
def test_sparseness_and_disjointness_over_the_whole_event_space(seed):
    table, cells = random_table(seed, 20)
    model = Cluster2(2 + seed % 4).fit(table)
    grid = np.array(list(itertools.product(range(4), repeat=3)))
    names = np.array(list("abcd"))
    everything = as_table(
        {"n": names[grid[:, 0]], "l": grid[:, 1], "s": names[grid[:, 2]]}, layout=model.layout_
    )
    covered = np.array([rule.covers(everything) for rule in model.rules_])
    assert covered.sum(axis=0).max() == 1
    observed = len(np.unique(cells[model.labels_ >= 0], axis=0))
    assert model.scores_["sparseness"] == covered.sum() - observed
    assert np.array_equal(model.predict(table), model.labels_)


def test_an_event_that_fits_no_core_is_an_exception():
    evidence = Evidence(as_table({"a": list("ppqqr"), "b": list("xyzxz")}))
    # p×{x,y}, {q,r}×z and the like leave (q, x) to the core that can grow without meeting one.
    cores = evidence.space.pack([{0: 0b001, 1: 0b101}, {0: 0b110, 1: 0b100}, {0: 0b011, 1: 0b010}])
    event = evidence.space.events(np.array([[1, 0]]))
    assert evidence.geometry.absorb(cores.copy(), event).tolist() == [1]
    pinwheel = [(0b011, 0b001), (0b100, 0b011), (0b110, 0b100), (0b001, 0b110)]
    cores = evidence.space.pack([dict(enumerate(bits)) for bits in pinwheel])
    hub = evidence.space.events(np.array([[1, 1]]))
    assert evidence.geometry.absorb(cores, hub).tolist() == [-1]
    assert levels_of(evidence.space.unpack(cores[0])[0]) == [0, 1]


def test_sparseness_is_exact_far_past_64_bits():
    cells = np.random.default_rng(0).choice(list("abcde"), size=(30, 120))
    model = Cluster2(2, probe=0).fit({f"c{j}": column for j, column in enumerate(cells.T)})
    spans = [[len(set(column)) for column in cells[model.labels_ == label].T] for label in (0, 1)]
    assert model.scores_["sparseness"] == sum(map(math.prod, spans)) - 30 > 2**200


def test_the_four_soybean_diseases(data):
    table = as_table(data("tables/soybean-small.csv"), labels=["class"])
    assert adjusted_rand(table.column("class").values, Cluster2(4).fit(table).labels_) == 1


def test_continuous_columns_are_cut_in_their_gaps():
    rng = np.random.default_rng(0)
    x = np.append(rng.normal(size=15_000), 40 + rng.normal(size=6_000))
    model = Cluster2(2, probe=0, base=1).fit({"x": x, "y": -x + rng.normal(size=len(x))})
    assert np.array_equal(model.labels_, x > 20)


@pytest.mark.parametrize(
    ("params", "problem"),
    [
        ({"seeds": [0, 10]}, "from 0 to 9"),
        ({"seeds": [0, 0]}, "differ"),
        ({"seeds": [0, [1]]}, "a seed"),
        ({"seeds": "01"}, "list of row numbers"),
        ({"seeds": [0, 1], "n_clusters": 3}, "2 seeds for 3"),
        ({"max_star": 0}, "max_star"),
        ({"base": 1.5}, "base"),
    ],
)
def test_bad_parameters(params, problem):
    with pytest.raises(InputError, match=problem):
        Cluster2(**params).fit(EVENTS)


def test_limits_are_stated():
    with pytest.raises(InputError, match="from 1 to 50"):
        Cluster2(51).fit({"x": np.linspace(0, 1, 100)})
    with pytest.raises(InputError, match="at most 2,000 values"):
        Cluster2(2).fit(np.random.default_rng(0).random((50, 300)))
