"""How running work reports progress and traces, without knowing who listens.

Listeners are held per context, so fits in different threads do not hear each other.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

ProgressListener = Callable[[str, int, int | None], None]
TraceListener = Callable[[str], None]

_progress: ContextVar[ProgressListener | None] = ContextVar("progress", default=None)
_trace: ContextVar[TraceListener | None] = ContextVar("trace", default=None)


@contextmanager
def _routed(progress: ProgressListener | None, trace: TraceListener | None) -> Iterator[None]:
    progress_token, trace_token = _progress.set(progress), _trace.set(trace)
    try:
        yield
    finally:
        _progress.reset(progress_token)
        _trace.reset(trace_token)


def listening(
    progress: ProgressListener | None = None, trace: TraceListener | None = None
) -> AbstractContextManager[None]:
    """Within the block, call ``progress(stage, done, total)`` and ``trace(line)``.

    ``total`` is None where the amount of work is not known. A listener that raises stops the
    work. One left as None keeps the listener of an enclosing block.
    """
    return _routed(progress or _progress.get(), trace or _trace.get())


def printed() -> AbstractContextManager[None]:
    """Print a line for each step, but only ten or so for a stage of known length."""
    outer, shown = _progress.get(), [("", 0)]

    def show(stage: str, done: int, total: int | None) -> None:
        if shown[0] != (step := (stage, 10 * done // total if total else done)):
            shown[0] = step
            print(f"{stage}: {done:,}" + (f" of {total:,}" if total else ""))
        if outer is not None:
            outer(stage, done, total)

    return listening(show)


def muted() -> AbstractContextManager[None]:
    """Hide the events of inner fits, such as the members of an ensemble."""
    return _routed(None, None)


def progress(stage: str, done: int, total: int | None = None) -> None:
    if (listener := _progress.get()) is not None:
        listener(stage, done, total)


def tracing() -> bool:
    """Whether anyone reads the trace; ask before doing work to write it."""
    return _trace.get() is not None


def trace(line: str) -> None:
    if (listener := _trace.get()) is not None:
        listener(line)
