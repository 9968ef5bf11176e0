"""A column of lists of numbers is clustered as a vector, and the other columns describe."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import partita
from partita import InputError, PartitaWarning
from partita.metrics import adjusted_rand
from partita.table import Source, limits, lists

N, D, TOPICS = 600, 24, np.array(["arts", "law", "sport", "tech"])


def planted(n=N, d=D, k=4, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.permutation(np.arange(n) % k)
    X = rng.normal(size=(k, d))[truth] + 0.3 * rng.normal(size=(n, d))
    return X.astype(np.float32), truth


X, TRUTH = planted()
OTHERS = {
    "doc_id": [f"doc-{row:04}" for row in range(N)],
    "topic": TOPICS[TRUTH].tolist(),
    # Two plain groups that cut across the topics, which must not be found.
    "price": np.where(np.arange(N) % 2, 10.5, 900.5) + np.arange(N) / N,
}


def documents(vectors=X, kind=None):
    return pa.table(OTHERS | {"emb": pa.array(list(vectors), kind)})


def saved(table, name="t.parquet"):
    pq.write_table(table, name, row_group_size=250)
    return name


def as_lines(table):
    Path("t.jsonl").write_text("".join(json.dumps(row) + "\n" for row in table.to_pylist()))
    return "t.jsonl"


def as_feather(table):
    with pa.ipc.new_file("t.arrow", table.schema) as file:
        file.write_table(table, 100)
    return "t.arrow"


def as_tensor(table):
    return table.set_column(3, "emb", pa.FixedShapeTensorArray.from_numpy_ndarray(X))


FORMS = {
    "arrow": lambda table: table,
    "parquet": saved,
    "feather": as_feather,
    "json lines": as_lines,
    "pandas": lambda table: table.to_pandas(),
    "pandas on arrow": lambda table: table.to_pandas(types_mapper=pd.ArrowDtype),
    "polars": lambda table: pytest.importorskip("polars").from_arrow(table),
    "python lists": lambda table: table.to_pydict(),
}


@pytest.fixture
def streamed(monkeypatch):
    monkeypatch.setattr(limits, "LARGE_BYTES", 1000)
    monkeypatch.setattr(limits, "BLOCK_BYTES", 8000)
    monkeypatch.setattr(Source.sample, "__defaults__", (200, 0))
    monkeypatch.setattr(Source, "read", pytest.fail)


@pytest.mark.parametrize(
    "form",
    [*FORMS.values(), as_tensor, lambda _: OTHERS | {"emb": X}],
    ids=[*FORMS, "tensor", "matrix"],
)
def test_the_vector_is_clustered_and_the_other_columns_describe(form):
    result = partita.cluster(form(documents()))
    assert (result.algorithm, result.k) == ("kmeans", 4)
    assert adjusted_rand(TRUTH, result.labels) == 1
    assert sorted(str(c.rule) for c in result.clusters) == [f"topic = {t}" for t in TOPICS]
    assert result.importance["topic"] == 1
    assert result.importance["price"] < 0.05
    assert [(e["column"], e["used"]) for e in result.profile] == [
        ("topic", False),
        ("price", False),
    ]
    assert all(c.stability == 1 and c.examples[0].startswith("doc-") for c in result.clusters)


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_a_null_or_a_gap_puts_its_row_in_no_cluster(form):
    vectors = X.tolist()
    vectors[0], vectors[300], vectors[599][5], vectors[7][2] = None, None, None, np.nan
    result = partita.cluster(table := form(documents(vectors)), k=4)
    assert np.flatnonzero(result.labels < 0).tolist() == [0, 7, 300, 599]
    assert adjusted_rand(TRUTH[result.labels >= 0], result.labels[result.labels >= 0]) == 1
    assert np.array_equal(result.predict(table), result.labels)


def test_coordinates_are_not_rescaled_or_copied():
    rng = np.random.default_rng(0)
    vectors = 0.01 * np.sign(rng.normal(size=(N, 1))) + 0.001 * rng.normal(size=(N, 40))
    vectors[:, 0] = 10 * TRUTH + rng.normal(size=N)
    result = partita.cluster({"v": vectors}, k=4)
    assert np.array_equal(result.labels, partita.KMeans(4).fit(vectors).labels_)
    assert adjusted_rand(TRUTH, result.labels) == 1
    assert np.shares_memory(result.table.matrix, vectors)


def test_directions_decide_where_lengths_are_noise():
    vectors = X * np.random.default_rng(0).lognormal(0, 0.8, (N, 1))
    result = partita.cluster({"v": vectors})
    assert result.estimator.metric == "cosine"
    assert "by the cosine" in str(result)
    assert adjusted_rand(TRUTH, result.labels) == 1


@pytest.mark.parametrize("dtype", ["float16", "int8", "uint8", "int64", "float64"])
@pytest.mark.parametrize("kind", [pa.list_, pa.large_list, lambda item: pa.list_(item, D)])
def test_the_column_is_written_back_as_it_came(dtype, kind):
    vectors = (20 * X + 100 * (dtype == "uint8")).clip(-128 * (dtype != "uint8")).astype(dtype)
    path = saved(documents(vectors, kind(pa.from_numpy_dtype(vectors.dtype))))
    result = partita.cluster(path)
    assert adjusted_rand(TRUTH, result.labels) == 1
    assert result.table.column("emb").values.itemsize == vectors.itemsize
    result.write("o.parquet")
    assert pq.read_table("o.parquet").drop_columns("cluster").equals(pq.read_table(path))
    result.write("o.csv")
    written = np.array(list(map(json.loads, pd.read_csv("o.csv")["emb"])), dtype)
    assert np.array_equal(written, vectors)


@pytest.mark.parametrize("algorithm", ["kmeans", "som", "esom", "rsom", "consensus"])
def test_every_method_on_numbers_takes_it_and_saves(cli, algorithm):
    path = saved(documents())
    found = cli("cluster", path, "-a", algorithm, "-k", "4", "--model", "m.json", "--json").json
    assert adjusted_rand(TRUTH, found["labels"]) == 1
    assert partita.load("m.json").predict(X).tolist() == found["labels"]


def test_methods_on_columns_say_that_they_take_no_vector():
    with pytest.warns(PartitaWarning, match="mixture cannot cluster on the vector 'emb'"):
        result = partita.cluster(documents(), "mixture")
    assert [column.name for column in result.table.used] == ["topic", "price"]
    with pytest.raises(InputError, match="rules cannot cluster on the vector 'emb'"):
        partita.cluster({"emb": X}, "rules")
    with pytest.warns(PartitaWarning, match="the vector 'emb' is left out"):
        partita.Mixture(2).fit(documents())


@pytest.mark.parametrize("names", [["emb"], ["doc_id", "topic", "price", "emb"]])
def test_the_views(cli, names):
    path = saved(documents().select(names))
    shown = cli("cluster", path, "--report", "r.html", "--out", "o.xlsx").out
    words = "Clustered on emb (24 numbers), by Euclidean distance."
    assert words in " ".join(shown.split())
    assert words in Path("r.html").read_text()
    assert ("precision" in shown) == (len(names) > 1)
    assert "Left out    topic" not in shown
    assert "24 numbers each" in cli("inspect", path, "--write-schema", "s.toml").out
    column = cli("inspect", path, "--schema", "s.toml", "--json").json["columns"][-1]
    assert column == {"name": "emb", "kind": "vector", "used": True, "missing": 0, "length": D}


def test_a_model_refuses_another_length_and_sql(cli):
    partita.cluster(documents()).save("m.json")
    assert "cannot be written as SQL" in cli("sql", "m.json").error
    model = partita.load("m.json")
    with pytest.raises(
        InputError, match="'emb', row 1: a vector of length 5, where the fit had 24"
    ):
        model.predict({"emb": X[:, :5]})
    with pytest.raises(InputError, match="length 24, as in the fit"):
        model.predict(partita.as_table({"emb": X[:, :5]}))
    with pytest.raises(InputError, match="must hold lists of numbers"):
        model.predict({"emb": ["a", "b"]})
    with pytest.raises(InputError, match="row 2: the vector has an infinite number"):
        model.predict({"emb": [X[0], X[1] * np.inf]})
    with pytest.warns(PartitaWarning):
        assert model.predict({"emb": [None]}).tolist() == [-1]


def test_ragged_and_constant_lists_are_left_out_with_the_reason():
    ragged = [row[: 3 + at % 5] for at, row in enumerate(X)]
    result = partita.cluster(documents(ragged).append_column("same", pa.array([[1, 2]] * N)))
    assert result.table.column("emb").left_out == "lists of different lengths (3 to 7 numbers)"
    assert result.table.column("same").kind == "constant"
    assert [column.name for column in result.table.used] == ["topic", "price"]
    result.save("m.json")
    assert np.array_equal(partita.load("m.json").predict(documents(ragged)), result.labels)


@pytest.mark.parametrize(
    ("cells", "reason"),
    [
        (X[:, :1], "lists of only one number"),
        ([*X[:99], *[None] * 501], "a vector that most rows lack"),
    ],
)
def test_a_scant_list_does_not_displace_the_other_columns(cells, reason):
    assert partita.cluster(documents(cells), k=2).table.column("emb").left_out == reason
    assert partita.cluster(documents(cells), k=2, columns=["emb"]).algorithm == "kmeans"


def test_two_vectors_count_alike_whatever_their_units():
    (a, first), (b, second) = planted(k=2, seed=1), planted(d=6, k=2, seed=2)
    table = {"a": a, "b": 1000 * b}
    result = partita.cluster(table)
    assert adjusted_rand(2 * first + second, result.labels) == 1
    result.save("m.json")
    assert np.array_equal(partita.load("m.json").predict(table), result.labels)
    assert adjusted_rand(first, partita.cluster(table, ignore=["b"]).labels) == 1
    assert adjusted_rand(second, partita.cluster(table, columns=["b"]).labels) == 1


@pytest.mark.parametrize(
    ("choice", "used", "described"),
    [
        ({"ignore": ["emb"]}, ["topic", "price"], {"topic", "price"}),
        ({"ignore": ["topic"]}, ["emb"], {"price"}),
        ({"columns": ["price"]}, ["price"], {"price"}),
        ({"columns": ["emb"]}, ["emb"], {"topic", "price"}),
        ({"columns": ["emb", "price"]}, ["price", "emb"], {"topic", "price"}),
        ({"profile": ["price"]}, ["emb"], {"topic"}),
        ({"weight": "price", "min_size": 0.1}, ["emb"], {"topic"}),
    ],
)
def test_the_choice_of_columns(choice, used, described):
    result = partita.cluster(documents(), **choice)
    assert [column.name for column in result.table.used] == used
    assert set(result.importance) == described
    assert set().union(*(rule.columns for rule in result.rules)) <= described


def test_levels_follow_the_vectors_own_nesting():
    (broad, kinds), (fine, parts) = planted(k=2, seed=1), planted(k=2, seed=2)
    table = {"v": np.hstack([4 * broad[kinds.argsort()[[0, -1]]][kinds], fine])}
    assert adjusted_rand(kinds, partita.cluster(table, k=4).at(2).labels) == 1
    finer = partita.cluster(table, k=2).at(4)
    assert adjusted_rand(2 * kinds + parts, finer.labels) == 1
    assert min(finer.stability) == 1
    finer.save("m.json")
    assert np.array_equal(partita.load("m.json").predict(table), finer.labels)


def test_a_large_file_is_streamed(cli, streamed):
    vectors = [None if at % 50 == 49 else row for at, row in enumerate(X + 50)]
    path = saved(documents(vectors))
    found = cli("cluster", path, "--json", "--out", "o.parquet", "--model", "m.json").json
    labels, present = np.array(found["labels"]), np.arange(N) % 50 != 49
    assert np.array_equal(labels >= 0, present)
    assert found["columns"][-1]["missing"] == 12
    assert adjusted_rand(TRUTH[present], labels[present]) == 1
    assert found["importance"]["topic"] > 0.9
    means = [X[labels == label].mean(axis=0) + 50 for label in range(4)]
    assert np.allclose(partita.load("m.json").estimator.cluster_centers_, means)
    assert cli("predict", "m.json", path, "--json").json["labels"] == found["labels"]
    assert pq.read_table("o.parquet").drop_columns("cluster").equals(pq.read_table(path))


def test_one_short_list_in_a_large_file_is_seen(cli, streamed):
    path = saved(documents([*X[:-1], X[-1, :3]]))
    reason = cli("inspect", path, "--json").json["columns"][-1]["reason"]
    assert reason == "lists of different lengths (3 to 24 numbers)"


@pytest.mark.parametrize("last", [[5, 6], None, [5], [5, None]])
def test_batches_are_gathered_into_one_buffer_while_they_are_even(last):
    table = pa.table({"v": [[1, 2], [3, 4], last, [7, 8]], "w": list("abcd")})
    whole = lists.gathered(table.to_batches(1), table.schema, 4)
    assert whole.equals(table)
    assert whole["v"].num_chunks == (1 if last == [5, 6] else 3)


def test_the_search_for_k_goes_on_if_it_ends_at_its_limit():
    vectors, truth = planted(1200, 48, 40)
    assert adjusted_rand(truth, partita.cluster({"v": vectors}).labels) == 1
    assert partita.cluster({"v": vectors}, max_clusters=30).k == 30
