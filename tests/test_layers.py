"""Imports run one way, and nothing heavy is imported before it is used."""

import ast
import re
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import partita

SOURCE = Path(partita.__file__).parent
# Each part may import only those on later lines.
LAYERS = [
    {"__main__"},
    {"cli", "testing"},
    {"report"},
    {"pipeline"},
    {"profile"},
    {"algorithms", "criteria"},
    {"concepts"},
    {"engines"},
    {"sql"},
    {"metrics", "table"},
    {"checks"},
    {"kernels", "registry"},
    {"contract", "errors", "events", "frames", "hookspecs", "plain"},
]
DEPTH = {part: depth for depth, parts in enumerate(LAYERS) for part in parts}
MODULES = {
    ".".join(path.relative_to(SOURCE.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in SOURCE.rglob("*.py")
    if path != SOURCE / "__init__.py"
}


def imported_by(module):
    """Every partita module that this one imports, inside functions too."""
    names = set()
    for node in ast.walk(ast.parse(MODULES[module].read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            inner = (f"{node.module}.{alias.name}" for alias in node.names)
            names |= {name if name in MODULES else node.module for name in inner}
    return names & MODULES.keys() - {module}


def test_parts_import_only_those_below_them():
    upward = [
        (module, name)
        for module in MODULES
        for name in imported_by(module)
        if (own := module.split(".")[1]) != (other := name.split(".")[1])
        and DEPTH[other] <= DEPTH[own]
    ]
    assert upward == []


def test_algorithms_import_no_sibling():
    for module in (name for name in MODULES if name.startswith("partita.algorithms.")):
        others = {
            n.split(".")[2] for n in imported_by(module) if n.startswith("partita.algorithms.")
        }
        assert others <= {"base", module.split(".")[2]}, module


def test_only_kernels_import_the_extension_modules():
    texts = {name: path.read_text(encoding="utf-8") for name, path in MODULES.items()}
    users = {name for name, text in texts.items() if re.search(r"kernels(\.| import .*\b)_", text)}
    assert all(name.startswith("partita.kernels") for name in users)


def test_no_modules_import_each_other():
    order = TopologicalSorter({module: imported_by(module) for module in MODULES}).static_order()
    assert set(order) == MODULES.keys()


def test_libraries_are_imported_on_first_use():
    code = (
        "import sys, partita; assert 'numpy' not in sys.modules;"
        "partita.KMeans(2).fit([[0], [1], [9]]); print(*sys.modules)"
    )
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    heavy = {"scipy", "sklearn", "pyarrow", "pandas", "rich", "click", "matplotlib", "dask"}
    assert not heavy & set(loaded.stdout.split())


def test_every_public_name_exists():
    assert all(getattr(partita, name) is not None for name in dir(partita))
