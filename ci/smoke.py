"""The main job from an installed wheel: every algorithm, on the vector kernels."""

import json
import subprocess
import sys
import tempfile
from importlib.resources import files
from pathlib import Path

PENGUINS = Path(__file__).resolve().parent.parent / "examples" / "penguins.csv"


def partita(*arguments):
    command = [sys.executable, "-m", "partita", *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout


version = partita("--version")
assert "portable" not in version, version
assert files("partita").joinpath("py.typed").is_file()
assert files("partita").joinpath("kernels", "_core.pyi").is_file()
for name in ["auto", "mixture", "kmeans", "rules", "cluster2", "som", "esom", "rsom", "consensus"]:
    options = ["-a", name, "-k", 3, "--truth", "species", "--json"]
    result = json.loads(partita("cluster", PENGUINS, *options))
    assert len(result["labels"]) == 344
    assert result["scores"]["adjusted_rand"] > 0.2, (name, result["scores"])
with tempfile.TemporaryDirectory() as folder:
    report = Path(folder, "report.html")
    partita("cluster", PENGUINS, "--report", report)
    assert "Gentoo" in report.read_text(encoding="utf-8")
print(f"{version.strip()} works on Python {sys.version.split()[0]}")
