import numpy as np
import pandas as pd
import pytest

import partita
from partita import metrics
from partita.table import Source, limits
from partita.testing import example_table

ROWS = 30_000


@pytest.fixture(autouse=True)
def _small_is_large(monkeypatch):
    """Every file counts as large, comes in many blocks, and may not be read whole."""
    monkeypatch.setattr(limits, "LARGE_BYTES", 1000)
    monkeypatch.setattr(limits, "BLOCK_BYTES", 1 << 16)
    monkeypatch.setattr(Source.sample, "__defaults__", (2000, 0))
    monkeypatch.setattr(Source, "read", pytest.fail)


@pytest.fixture(params=["csv", "parquet"])
def file(request):
    table, truth = example_table(ROWS)
    frame = pd.DataFrame(table | {"group": np.array(["a", "b", "c"])[truth]})
    frame.loc[29_000, "colour"] = "rare"
    frame.loc[[5, 6, 20_000, 20_001], "group"] = "d", "d", "e", "e"
    frame.loc[[12_345, 23_456], "y"] = 9000, 7000
    getattr(frame, f"to_{request.param}")(path := f"t.{request.param}", index=False)
    return path


@pytest.mark.parametrize("algorithm", ["kmeans", "rules"])
def test_a_large_file_is_fitted_on_a_sample_and_labelled_in_full(cli, file, algorithm):
    arguments = ["-a", algorithm, "--truth", "group", "--out", "o.csv", "--model", "m.json"]
    found = cli("cluster", file, *arguments, "--json", "--report", "r.html").json
    written = pd.read_csv("o.csv")
    assert (found["k"], found["rows"], found["unassigned"]) == (3, ROWS, 0)
    assert found["labels"] == written["cluster"].tolist()
    assert found["labels"] == cli("predict", "m.json", file, "--json").json["labels"]
    assert found["scores"]["adjusted_rand"] == metrics.adjusted_rand(
        written["group"], found["labels"]
    )
    assert found["scores"]["adjusted_rand"] > 0.9
    assert found["columns"][0]["missing"] == ROWS // 40
    assert sum(cluster["size"] for cluster in found["clusters"]) == ROWS
    assert [cell["row"] for cell in found["outliers"]] == [12_345, 23_456]
    assert "sample" in found["notes"][-1]


def test_refining_reaches_the_means_of_the_whole_file():
    rng = np.random.default_rng(0)
    matrix = rng.normal(size=(ROWS, 4)) + 20 * (np.arange(ROWS) % 3)[:, None]
    np.save("t.npy", matrix)
    result = partita.cluster("t.npy", "kmeans", 3, scale="none")
    means = [matrix[result.labels == label].mean(axis=0) for label in range(3)]
    np.testing.assert_allclose(result.estimator.cluster_centers_, means, atol=1e-9)


def test_a_plugin_that_cannot_predict_still_labels_every_row(cli, plugin):
    np.save(
        "t.npy",
        matrix := np.random.default_rng(0).random((ROWS, 1)) + np.arange(ROWS)[:, None] % 2 * 9,
    )
    file = plugin("sign", "def fit(self, X):\n    self.labels_ = X[:, 0] > 0")
    found = cli("cluster", "t.npy", "--plugin", file, "-a", "sign", "-k", 2, "--json").json
    assert found["labels"] == (matrix[:, 0] > 5).tolist()
    assert "nearest mean" in found["notes"][-1]


@pytest.mark.parametrize("algorithm", partita.registry.algorithms())
def test_clusters_are_numbered_by_their_size_in_the_whole_file(algorithm):
    # The sizes differ by less than a sample can show.
    groups = np.repeat(np.arange(6), 3000 + np.arange(6))
    np.save("t.npy", np.random.default_rng(0).random((len(groups), 6)) + 9 * np.eye(6)[groups])
    result = partita.cluster("t.npy", algorithm, 6)
    sizes = list(result.sizes.values())
    assert sizes == sorted(sizes, reverse=True)
    result.save("m.json")
    assert partita.load("m.json").predict("t.npy").tolist() == result.labels.tolist()
