"""Runs each contender in a process of its own, one after another.

A suite is a module with ``run()``. A contender is a module-level function that takes JSON
values, makes its data, and returns a dict of JSON values; ``timed`` does its timing.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from importlib import import_module
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
DATA = Path(os.environ.get("PARTITA_BENCHMARK_DATA", ROOT.parent / "shared" / "data"))
ONLY = ""
HANDICAPS = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")  # these slow the peers' BLAS


def wanted(row_name: str) -> bool:
    """Whether ``--only`` lets this row run."""
    return ONLY in row_name


def isolated(
    contender: Callable[..., dict[str, Any]], *args: Any, env: dict[str, str] | None = None
) -> dict[str, Any] | None:
    """The contender's result from a fresh process; None, with a message, if it is not installed."""
    environment = {name: value for name, value in os.environ.items() if name not in HANDICAPS}
    environment |= {"PARTITA_BENCHMARK_DATA": str(DATA), **(env or {})}
    call = json.dumps([contender.__module__, contender.__name__, args])
    done = subprocess.run(
        [sys.executable, "-m", __name__, call],
        cwd=ROOT,
        env=environment,
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode == 0:
        return json.loads(done.stdout.splitlines()[-1])
    if "ModuleNotFoundError" in done.stderr:
        print(f"skipped {contender.__name__}: {done.stderr.splitlines()[-1]}", file=sys.stderr)
        return None
    raise RuntimeError(f"{contender.__name__}{args} failed:\n{done.stderr}")


def timed(work: Callable[[], Any], budget: float = 1.0, most: int = 1000) -> tuple[float, Any]:
    """The best time of as many runs as start within ``budget`` seconds, and the last value."""
    times: list[float] = []
    while len(times) < most and sum(times) <= budget:
        start = time.perf_counter()
        value = work()
        times.append(time.perf_counter() - start)
    return min(times), value


def peak_megabytes() -> float:
    """The most memory that this process has held."""
    if sys.platform == "linux":  # there, getrusage would count the parent's peak too
        status = Path("/proc/self/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "–"
    for unit, size in (("s", 1), ("ms", 1e-3)):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e6:.3g} µs"


def heading(title: str, columns: Iterable[str]) -> None:
    names = list(columns)
    print(f"\n{title}\n\n| {' | '.join(names)} |\n|{'---|' * len(names)}", flush=True)


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


if __name__ == "__main__":
    module, name, arguments = json.loads(sys.argv[1])
    print("\n" + json.dumps(getattr(import_module(module), name)(*arguments)))
