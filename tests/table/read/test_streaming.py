import numpy as np
import pandas as pd
import pytest

from partita.errors import InputError
from partita.table import Layout, as_table, open_source, outlying_cells

N = 20_000


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "id": [f"r{i}" for i in range(N)],
            "x": rng.normal(size=N).round(4),
            "town": [f"t{i}" for i in rng.integers(0, 300, N)],
            "flag": np.zeros(N, int),
            "count": rng.integers(0, 2, N),
            "store_id": rng.integers(0, 100, N),
        }
    )
    rare = {"x": np.nan, "town": "Rare", "flag": 1, "count": 5, "store_id": 777}
    for row, (name, value) in enumerate(rare.items()):
        frame.loc[4000 * row + 123, name] = value
    return frame


def saved(frame, path):
    frame.to_parquet(path) if path.suffix == ".parquet" else frame.to_csv(path, index=False)
    return open_source(path)


@pytest.mark.parametrize("name", ["t.csv", "t.csv.gz", "t.parquet"])
def test_a_sample_holds_for_the_whole_file(streaming, frame, tmp_path, cells, name):
    source, whole = saved(frame, tmp_path / name), as_table(frame)
    sample = source.sample(500)
    assert source.is_large
    assert 500 <= len(sample) < 650
    assert (source.n_rows, source.missing) == (N, whole.count_missing())
    assert [(c.kind, c.categories) for c in sample.columns] == [
        (c.kind, c.categories) for c in whole.columns
    ]
    assert set(sample.column("town").values) == set(whole.column("town").values)
    assert sample.column("x").missing.any()

    blocks = [cells(block) for block in source.blocks(Layout.of(sample))]
    assert len(blocks) > 3
    assert {n: [v for block in blocks for v in block[n]] for n in blocks[0]} == cells(whole)

    source.write_labelled(tmp_path / "out.csv", np.arange(N))
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "out.csv"), frame.assign(cluster=range(N)))


def test_a_sample_does_not_depend_on_row_order(streaming, frame, tmp_path):
    orders = (frame, frame.sample(frac=1, random_state=0), frame.sort_values("x"))
    samples = [saved(rows, tmp_path / "t.csv").sample(500).column("x").values for rows in orders]
    for other in samples[1:]:
        np.testing.assert_array_equal(np.sort(other), np.sort(samples[0]))


@pytest.mark.parametrize("has_room", [True, False])
def test_later_passes_give_the_same_blocks(
    streaming, frame, tmp_path, cells, monkeypatch, has_room
):
    source = saved(frame, tmp_path / "t.csv")
    layout = Layout.of(source.sample(100))
    if not has_room:
        monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "nowhere"))
    next(source.blocks(layout))  # a pass that is given up
    first = [cells(block) for block in source.blocks(layout)]
    if has_room:
        (tmp_path / "t.csv").unlink()
    assert [cells(block) for block in source.blocks(layout)] == first


def test_duplicates_get_their_share():
    matrix = np.random.default_rng(0).random((N, 3))
    matrix[: N // 2] = 0
    assert np.mean(open_source(matrix).sample(1000).columns[0].values == 0) == 0.5


def test_npy_blocks_are_views_of_the_file(streaming, tmp_path):
    matrix = np.random.default_rng(0).random((N, 4), np.float32)
    matrix[12_345, 2] = np.nan
    matrix[777, 0] = 1000
    np.save(tmp_path / "m.npy", matrix)
    source = open_source(tmp_path / "m.npy")
    sample = source.sample(100)
    assert (source.is_large, source.missing["x3"], sample.columns[2].missing.sum()) == (True, 1, 1)
    assert [cell.value for cell in outlying_cells(sample)] == [1000]
    parts = [block.columns[1].values for block in source.blocks(Layout.of(sample))]
    assert not any(part.flags.writeable for part in parts)
    np.testing.assert_array_equal(np.concatenate(parts), matrix[:, 1])


@pytest.mark.parametrize(("last", "message"), [("oops,1", ": 'oops'"), ("1", " has 1 cell")])
def test_a_late_fault_is_named_with_its_line(streaming, save, last, message):
    source = open_source(save("a,b\n" + "".join(f"{i}.5,{i}\n" for i in range(N)) + last))
    with pytest.raises(InputError, match=f"line {N + 2}{message}"):
        list(source.blocks(Layout.of(source.sample(100))))
