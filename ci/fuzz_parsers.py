"""Coverage-guided fuzzing. Whatever the input, a parser succeeds or raises InputError.

Usage: python ci/fuzz_parsers.py schema|lef|model [libFuzzer options]
"""

import contextlib
import json
import sys
import tempfile
import warnings
from pathlib import Path

import atheris
import numpy as np

with atheris.instrument_imports(include=["partita", "tomllib"], enable_loader_override=False):
    import partita
    from partita import registry
    from partita.concepts.lef import LEF
    from partita.table import Encoder, schema_text

    BUILT_IN = [registry.entry(name).loaded for name in registry.algorithms()]
    partita.load  # noqa: B018 - imported here, to be instrumented

ROOT = Path(__file__).resolve().parent.parent
SCRATCH = tempfile.TemporaryDirectory()
FILE = Path(SCRATCH.name, "input")
PENGUINS = partita.as_table(ROOT / "examples" / "penguins.csv")
SIZES = np.column_stack([column.values for column in PENGUINS.columns[2:6]])
PENGUINS = PENGUINS.with_columns([*PENGUINS.columns, partita.Column("sizes", "vector", SIZES)])
MODELS = [path.read_text() for path in sorted((ROOT / "tests/pipeline/models").glob("*.json"))]
TABLE = {"a": ["x", "y", "z", "x"], "n": [1.5, 2, 3, None], "d": ["2024-01-0" + d for d in "1234"]}
SCHEMAS = [
    '[a]\nkind = "linear"\norder = ["x", "y", "z"]\n[n]\nweight = 2.5\nmeta = { cost = [5] }',
    '[a]\nkind = "structured"\ntree = { g = ["x", "h"], h = ["y", "z"] }\n[d]\nkind = "date"',
    '[n]\nkind = "nominal"\n["d"]\nkind = "text"\n[a]\nkind = "number"',
]
LEFS = ["sparseness:0.1,complexity", '[["fit", 0.5], "balance"]']
ODD_VALUES = [None, True, -1, 0, 1, 2, 7, 2**31, 2**63, 10**400, 0.5, 1e-320, 1e39, 1e308, -1e308]
ODD_VALUES += ["", "year", "auto", "number", "category", "date", "kmeans", [], [[]], [0], {}]


def schema(data):
    FILE.write_bytes(data)
    table = partita.as_table(TABLE, FILE)
    schema_text(table)
    Encoder.fit(table).transform(table)


def lef(data):
    text = data.decode(errors="replace")
    try:
        spec = json.loads(text)  # as --set reads it
    except (ValueError, RecursionError):
        spec = text
    LEF(spec)


def somewhere(document, draw):
    """A random container of the document, and one of its keys."""
    node = document
    while True:
        key = draw.PickValueInList(list(node) if isinstance(node, dict) else list(range(len(node))))
        if not (isinstance(node[key], dict | list) and node[key] and draw.ConsumeIntInRange(0, 7)):
            return node, key
        node = node[key]


def model(data):
    """Changed bytes seldom leave valid JSON, so the input steers changes to a saved model."""
    draw = atheris.FuzzedDataProvider(data)
    document = json.loads(draw.PickValueInList(MODELS))
    for _ in range(draw.ConsumeIntInRange(1, 3)):
        (node, key), (other, other_key) = somewhere(document, draw), somewhere(document, draw)
        match draw.ConsumeIntInRange(0, 3):
            case 0:
                del node[key]
            case 1:
                node[key] = json.loads(json.dumps(other[other_key]))
            case _:
                node[key] = json.loads(json.dumps(draw.PickValueInList(ODD_VALUES)))
    FILE.write_text(json.dumps(document))
    assert partita.load(FILE).predict(PENGUINS).shape == (len(PENGUINS),)


def main(parser, *options):
    target, seeds = {"schema": (schema, SCHEMAS), "lef": (lef, LEFS), "model": (model, [])}[parser]
    (corpus := Path(SCRATCH.name, "corpus")).mkdir()
    for number, seed in enumerate(seeds):
        (corpus / str(number)).write_text(seed)

    def run(data):
        with contextlib.suppress(partita.InputError):
            target(data)

    warnings.simplefilter("ignore")
    atheris.Setup(
        [sys.argv[0], str(corpus), "-timeout=10", "-len_control=0", "-max_len=512", *options], run
    )
    atheris.Fuzz()


main(*sys.argv[1:])
