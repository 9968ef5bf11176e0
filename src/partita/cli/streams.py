"""Results go to standard output; progress and complaints go to standard error."""

import json
import shutil
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, redirect_stdout
from typing import Any

from partita import events

#: Work that ends sooner than this, in seconds, shows no progress bar.
_PATIENCE = 0.7
_JSON_STEP = 1 << 16


def complain(level: str, message: str) -> None:
    from partita.report.wording import printable

    # Not click.echo: a progress bar redirects sys.stderr in order to stay below the messages.
    print(f"{level}: {printable(message)}", file=sys.stderr)


def show(view: Any) -> None:
    print(rendered(view, sys.stdout.isatty()), flush=True)


def rendered(view: Any, terminal: bool) -> str:
    """What ``report.text`` can lay out. Only on a terminal are lines wrapped."""
    from partita import report

    width = shutil.get_terminal_size().columns if terminal else None
    return report.text(view, width=width, styled=terminal)


def show_json(document: Mapping[str, Any], per_row: Mapping[str, Any] | None = None) -> None:
    """Print one object. The arrays of ``per_row`` are written in steps, to keep memory flat."""
    write = sys.stdout.write
    write(json.dumps(document, allow_nan=False)[:-1])
    for name, values in (per_row or {}).items():
        write(f', "{name}": [')
        for start in range(0, len(values), _JSON_STEP):
            write(
                ", " * (start > 0) + json.dumps(values[start : start + _JSON_STEP].tolist())[1:-1]
            )
        write("]")
    print("}", flush=True)


@contextmanager
def watching(trace: bool = False, as_json: bool = False) -> Iterator[None]:
    """Print the trace, or else show progress if someone is there to see it.

    Whatever a plugin prints goes to standard error, where it cannot spoil the results.
    """
    trace_stream = sys.stderr if as_json else sys.stdout

    def echo(text: str) -> None:
        from partita.report.wording import printable

        print("\n".join(map(printable, text.split("\n"))), file=trace_stream)

    with ExitStack() as stack:
        stack.enter_context(redirect_stdout(sys.stderr))
        if trace:
            stack.enter_context(events.listening(trace=echo))
        elif sys.stderr.isatty():
            stack.enter_context(events.listening(stack.enter_context(_ProgressBar()).update))
        yield


class _ProgressBar:
    """One line that appears once the work has proved long, and leaves nothing behind."""

    def __init__(self) -> None:
        self._state: tuple[str, int, int | None] = ("working", 0, None)
        self._finished = threading.Event()
        self._thread = threading.Thread(target=self._draw, daemon=True)

    def __enter__(self) -> "_ProgressBar":
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._finished.set()
        self._thread.join()

    def update(self, stage: str, done: int, total: int | None) -> None:
        self._state = stage, done, total

    def _draw(self) -> None:
        if self._finished.wait(_PATIENCE):
            return
        from rich.console import Console
        from rich.live import Live
        from rich.progress_bar import ProgressBar
        from rich.table import Table
        from rich.text import Text

        from partita.report.wording import printable

        def line() -> Table:
            stage, done, total = self._state
            amount = f"{done / total:.0%}" if total else f"{done:,}" if done else ""
            grid = Table.grid(padding=(0, 1))
            grid.add_row(ProgressBar(total or None, done, width=30), Text(printable(stage)), amount)
            return grid

        console = Console(file=sys.stderr)
        with Live(console=console, get_renderable=line, transient=True, redirect_stdout=False):
            self._finished.wait()
