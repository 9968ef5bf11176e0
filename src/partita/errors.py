"""What partita raises and warns."""

import warnings
from collections.abc import Iterable


class InputError(ValueError):
    """The data, a file or an option cannot be used. The message names the cause and the fix."""


class NotFittedError(InputError, AttributeError):
    """An estimator was asked for a result before ``fit``."""


class PluginError(RuntimeError):
    """A plugin broke its contract. The message names the plugin."""


class PartitaWarning(UserWarning):
    """The result stands, but something about it deserves a look."""


def warn(message: str) -> None:
    warnings.warn(message, PartitaWarning, stacklevel=4)


def unknown(what: str, name: object, known: Iterable[str]) -> InputError:
    """The error for a name that does not exist, with the nearest one that does."""
    from difflib import get_close_matches

    by_fold = {option.casefold(): option for option in known}
    if close := get_close_matches(str(name).casefold(), by_fold, n=1):
        hint = f"did you mean {by_fold[close[0]]!r}?"
    else:
        options = [repr(option) for option in by_fold.values()]
        hint = "choose from " + ", ".join(options[:12]) + (", ..." if len(options) > 12 else "")
    return InputError(f"unknown {what} {name!r}" + (f"; {hint}" if by_fold else ""))
