"""Run suites and print their tables as Markdown."""

import argparse
import os
import platform
from importlib import import_module
from pathlib import Path

from benchmarks import harness
from partita.kernels import kernel_name

SUPPORT = {"harness", "datasets", "personas", "vectors"}
SUITES = sorted(
    path.stem for path in Path(__file__).parent.glob("[a-z]*.py") if path.stem not in SUPPORT
)

parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
parser.add_argument("suites", nargs="*", help=f"any of {', '.join(SUITES)}; all by default")
parser.add_argument("--only", default="", help="only the rows whose name holds this text")
parser.add_argument("--data", type=Path, default=harness.DATA, help="the third-party data folder")
options = parser.parse_args()
if strangers := set(options.suites) - set(SUITES):
    parser.error(f"no suite named {strangers.pop()}")
harness.ONLY = options.only
harness.DATA = options.data.resolve()
print(f"{platform.platform()}, {os.cpu_count()} CPUs, kernel {kernel_name()}")
for suite in options.suites or SUITES:
    import_module(f"benchmarks.{suite}").run()
