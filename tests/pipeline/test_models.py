"""Model files. Those under models/ were written by earlier versions and must keep working.

To add the file of a new algorithm or format version, run this module as a script.
"""

import json
import os
import warnings
from functools import partial, reduce
from operator import getitem
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import partita
from partita import InputError, registry
from partita.pipeline.model import VERSION

MODELS = Path(__file__).with_name("models")
PENGUINS = Path(__file__).resolve().parents[2] / "examples" / "penguins.csv"
BUILT_IN = [name for name, each in registry.algorithms().items() if each.source == "partita"]
STORED = [name for name in BUILT_IN if name != "auto"]  # which is saved as what it chose
SAVED = sorted(MODELS.glob("*.json"))
SCHEMA = {
    "island": {"kind": "structured", "tree": {"east": ["Dream", "Torgersen"]}},
    "year": {"kind": "linear", "order": ["2007", "2008", "2009"], "weight": 0.5},
}
#: The states that no algorithm's plain fit has.
STATES = {
    "level": lambda: partita.cluster(PENGUINS, "mixture", 3, truth="species").at(5),
    "offsets": lambda: partita.cluster(PENGUINS, "kmeans", 3, min_size=110, names=[*"abc"]),
    "weights": lambda: partita.cluster(PENGUINS, "mixture", 3, weight="year"),
    "vector": lambda: partita.cluster(with_vector(), "kmeans", 3).at(4),
    "vector-beside": lambda: partita.cluster(with_vector(), k=3, columns=["sizes", "sex"]),
    "cosine": lambda: partita.cluster(with_vector(), "kmeans", 3, min_size=110, metric="cosine"),
}
pytestmark = pytest.mark.filterwarnings("ignore::partita.PartitaWarning")


def with_vector():
    """The penguins, with their measurements once more as a vector."""
    header, *rows = (line.split(",") for line in PENGUINS.read_text().splitlines())
    table = dict(zip(header, zip(*rows, strict=True), strict=True))
    sizes = [[float(cell.replace("NA", "nan") or "nan") for cell in row[2:6]] for row in rows]
    return table | {"sizes": np.array(sizes) / [5, 2, 14, 800]}


def digits(labels):
    return "".join("-" if label < 0 else str(label) for label in labels)


@pytest.mark.parametrize("algorithm", BUILT_IN)
def test_predict_gives_the_training_labels(cli, algorithm):
    arguments = ["-a", algorithm, "-k", 4, "--truth", "species", "--model", "m.json", "--json"]
    fitted = cli("cluster", PENGUINS, *arguments).json
    lines = [line.split(",")[:0:-1] for line in PENGUINS.read_text().splitlines()]
    Path("turned.csv").write_text("\n".join(map(",".join, lines)))
    outcome = cli("predict", "m.json", "turned.csv", "--json")
    assert outcome.json["labels"] == fitted["labels"]
    assert "nearest" not in outcome.err
    Path("short.csv").write_text("\n".join(",".join(line[1:]) for line in lines))
    assert "'year'" in cli("predict", "m.json", "short.csv", "--json").error
    assert "Adelie" not in Path("m.json").read_text()


def test_every_algorithm_has_a_saved_model():
    assert {f"{name}-v{VERSION}" for name in [*STORED, *STATES]} <= {path.stem for path in SAVED}


@pytest.mark.parametrize("path", SAVED, ids=lambda path: path.stem)
def test_saved_models_keep_their_labels(path):
    expected = path.with_suffix(".labels").read_text().strip()
    assert digits((model := partita.load(path)).predict(with_vector())) == expected
    assert model.layout.used[-1].kind == "vector" or digits(model.predict(PENGUINS)) == expected


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[: len(text) // 2], "truncated"),
        (lambda text: text.replace('"version": 1', '"version": 999'), "upgrade partita"),
        (lambda text: text.replace('"k": 3', '"k": NaN'), "damaged"),
        (lambda text: text.replace('"kmeans"', '"os:system"'), "needs the algorithm"),
        (lambda text: text.replace('"kmeans"', '"rules"'), "damaged"),
        (lambda text: text.replace('"kmeans"', '"auto"'), "damaged"),
        (lambda text: text.replace('"name": "year"', '"name": "month"', 1), "damaged"),
        (lambda text: "[" * 100_000, "not a partita model"),
        (lambda text: "", "not a partita model"),
    ],
)
def test_a_damaged_file_gets_a_clear_error(change, message):
    Path("m.json").write_text(change((MODELS / "kmeans-v1.json").read_text()))
    with pytest.raises(InputError, match=message):
        partita.load("m.json")


JUNK = st.recursive(
    st.sampled_from([None, True, -1, 0, 1, 3, 2**31, 10**400, 0.5, 1e308, -1e308, "", "year", "a"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.just("name"), inner),
    max_leaves=4,
)


def damage(document, draw):
    """Walk to some value of the document, then replace, remove or repeat it."""
    trail = [draw(st.sampled_from([*document, "state", "state"]).filter(document.__contains__))]
    while isinstance(node := reduce(getitem, trail, document), dict | list) and node:
        if not draw(st.integers(0, 5)):
            break
        trail.append(
            draw(st.sampled_from(list(node if isinstance(node, dict) else range(len(node)))))
        )
    parent, action = reduce(getitem, trail[:-1], document), draw(st.integers(0, 4))
    if action == 3:
        del parent[trail[-1]]
    elif action == 4 and isinstance(parent, list):
        parent.append(json.loads(json.dumps(node)))
    else:
        parent[trail[-1]] = draw(JUNK)


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz") / "m.json", partita.as_table(with_vector(), SCHEMA)


@pytest.mark.parametrize("path", SAVED, ids=lambda path: path.stem)
@settings(max_examples=int(os.environ.get("PARTITA_FUZZ_EXAMPLES", 40)))
@given(data=st.data())
def test_any_damage_is_refused_or_harmless(scratch, path, data):
    file, table = scratch
    document = json.loads(path.read_text())
    if "parameters" in document and data.draw(st.integers(0, 5)) == 5:
        name = data.draw(st.sampled_from(list(registry.entry(document["algorithm"]).parameters)))
        document["parameters"][name] = data.draw(JUNK)
    for _ in range(data.draw(st.integers(1, 2))):
        damage(document, data.draw)
    file.write_text(json.dumps(document))
    try:
        labels = partita.load(file).predict(table)
    except InputError:
        return
    assert (labels.shape, labels.dtype) == ((344,), np.int32)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    registry.load_plugin(PENGUINS.with_name("bands.py"))
    for name in [*STORED, "bands", *STATES]:
        if not (path := MODELS / f"{name}-v{VERSION}.json").exists():
            plain = partial(partita.cluster, PENGUINS, name, 3, truth="species", schema=SCHEMA)
            STATES.get(name, plain)().save(path)
            labels = digits(partita.load(path).predict(with_vector()))
            path.with_suffix(".labels").write_text(labels + "\n")
