"""The command line: it parses, calls the pipeline and prints."""

import os
import signal
import sys
import warnings
from collections.abc import Sequence
from typing import Any, NoReturn

import click

from partita.cli.commands import partita
from partita.cli.streams import complain
from partita.errors import InputError, PartitaWarning, PluginError

_BAD_INPUT, _INTERRUPTED = 2, 130


def main() -> NoReturn:
    # partita brings its own threads. Those of BLAS would ignore --threads, and on a busy machine
    # they spin on its small products, which made a default run four times as long.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for name in {"SIGTERM", "SIGHUP"} & set(dir(signal)):
        if signal.getsignal(getattr(signal, name)) == signal.SIG_DFL:
            signal.signal(getattr(signal, name), _terminate)
    status = run(sys.argv[1:])
    if status == _BAD_INPUT:
        # If it was standard output that failed, Python would fail on it again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    sys.exit(status)


def _terminate(number: int, frame: object) -> NoReturn:
    """Unwind as Ctrl-C does, so that no unfinished output stays behind."""
    sys.exit(128 + number)


def run(args: Sequence[str]) -> int:
    """Run one command line and return its exit status. Whatever stops it gets one message."""
    for stream in sys.stdout, sys.stderr:
        # On Windows, a file or a pipe would get a code page that has no ≤.
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("default", PartitaWarning)
            warnings.showwarning = _show_warning
            return partita.main(args, "partita", standalone_mode=False, obj=list(args)) or 0
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
    except click.ClickException as error:
        complain("error", error.format_message())
    except (InputError, PluginError, OSError) as error:
        complain("error", str(error))
    except MemoryError:
        complain("error", "out of memory; try fewer clusters, fewer columns or another algorithm")
    except (click.Abort, KeyboardInterrupt):
        click.echo("interrupted", err=True)
        return _INTERRUPTED
    return _BAD_INPUT


def _show_warning(message: Warning | str, *args: Any, **kwargs: Any) -> None:
    complain("warning", str(message))
