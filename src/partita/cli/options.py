"""The options that several commands share."""

import csv
import json
import re
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from typing import Any

import click

from partita import registry
from partita.cli.streams import complain

Decorator = Callable[[Any], Any]


def _group(*decorators: Decorator) -> Decorator:
    def apply(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def _parse_k(context: click.Context, parameter: click.Parameter, text: str) -> int | str:
    if text.lower() == "auto":
        return "auto"
    if not (text.isdecimal() and len(text) < 19 and int(text) >= 1):
        raise click.BadParameter(f"{text!r} is neither a whole number from 1 nor 'auto'")
    return int(text)


def _parse_names(
    context: click.Context, parameter: click.Parameter, text: str | None
) -> list[str] | None:
    if text is None:
        return None
    try:
        return next(csv.reader([text], skipinitialspace=True, strict=True))
    except csv.Error:
        raise click.BadParameter(
            "give names with commas between them, and double quotes around one that has a comma"
        ) from None


def _parse_size(
    context: click.Context, parameter: click.Parameter, text: str | None
) -> float | None:
    if text is None:
        return None
    if not re.fullmatch(r"\d{1,15}(\.\d+)?|\d\d?(\.\d+)?%", text):
        raise click.BadParameter(f"{text!r} is neither a number of rows nor a share such as 5%")
    return float(text[:-1]) / 100 if text.endswith("%") else float(text)


def _parse_settings(
    context: click.Context, parameter: click.Parameter, texts: tuple[str, ...]
) -> dict[str, Any]:
    settings = {}
    for text in texts:
        name, equals, value = text.partition("=")
        if not (name and equals):
            raise click.BadParameter(f"{text!r} is not of the form PARAM=VALUE")
        try:
            settings[name.strip()] = json.loads(value)
        except (ValueError, RecursionError):
            settings[name.strip()] = value
    return settings


def _load_plugins(
    context: click.Context, parameter: click.Parameter, paths: tuple[str, ...]
) -> None:
    """Files named before the command and after it add up, in ``context.meta["plugins"]``."""
    context.meta.setdefault("plugins", []).extend(paths)
    with redirect_stdout(sys.stderr):
        for path in paths:
            registry.load_plugin(path)


def warn_of_failed_plugins(needed: str | None = None) -> None:
    """One line for each failure, unless the error for an unknown ``needed`` is about to tell."""
    if needed is None or needed in registry.algorithms():
        for failure in registry.failures():
            complain("warning", str(failure))


file = click.argument("file")
k = click.option(
    "-k",
    "k",
    default="auto",
    show_default=True,
    metavar="N|auto",
    callback=_parse_k,
    help="The number of clusters.",
)
settings = click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="PARAM=VALUE",
    callback=_parse_settings,
    help="A parameter of the algorithm, as JSON or else as text. Repeatable.",
)
ignore = click.option(
    "--ignore",
    multiple=True,
    metavar="PATTERN",
    help="Leave out the columns that match. Repeatable.",
)
chosen = click.option(
    "--columns",
    multiple=True,
    metavar="PATTERN",
    callback=lambda context, parameter, texts: texts or None,
    help="Use only the columns that match: a name, or a glob such as 'q*'. Repeatable.",
)
profile = click.option(
    "--profile",
    multiple=True,
    metavar="PATTERN",
    help="Keep columns out of the fit, and lead the profile with them. Repeatable.",
)
weight = click.option("--weight", metavar="COL", help="How many rows each row stands for.")
names = click.option(
    "--names", metavar="A,B,...", callback=_parse_names, help="A name for each cluster, in order."
)
min_size = click.option(
    "--min-size",
    metavar="N|P%",
    callback=_parse_size,
    help="The fewest rows in a cluster, or their least share.",
)
confidence = click.option(
    "--confidence", is_flag=True, help="Add each row's confidence to the output."
)
truth = click.option(
    "--truth", metavar="COL", help="Leave a column out, and score the result against it."
)
schema = click.option(
    "--schema", metavar="FILE", help="A TOML file of column kinds, orders, trees and weights."
)
scale = click.option(
    "--scale",
    type=click.Choice(["robust", "standard", "none"]),
    default="robust",
    show_default=True,
    help="How numbers are made comparable.",
)
columns = _group(chosen, ignore, weight, truth, schema, scale)
seed = click.option(
    "--seed", type=click.IntRange(0, 2**32 - 1), default=0, metavar="N", help="The random seed."
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
report = click.option("--report", metavar="FILE", help="Write a self-contained HTML report.")
plugin = click.option(
    "--plugin",
    multiple=True,
    metavar="FILE",
    callback=_load_plugins,
    expose_value=False,
    help="Run a Python file that registers algorithms or criteria. Repeatable.",
)
out = click.option(
    "--out",
    metavar="FILE",
    help="Write the rows with their clusters, as CSV, Parquet or an xlsx workbook.",
)


#: Each arrives under the name that the reader knows it by.
reading = _group(
    click.option(
        "--na",
        multiple=True,
        metavar="TEXT",
        callback=lambda context, parameter, texts: texts or None,
        help="A marker of a missing cell, in place of the usual ones (NA, ?, null ...). "
        "Repeatable; --na '' leaves only blanks missing.",
    ),
    click.option("--encoding", metavar="NAME", help="The text's encoding, if not UTF-8."),
    click.option("--sheet", metavar="NAME|N", help="The worksheet, if not the first table."),
    click.option("--separator", metavar="CHAR", help="One character, 'tab' or 'space'."),
    click.option("--header/--no-header", default=None, help="Whether the first row holds names."),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    click.option("--dates", type=click.Choice(["dmy", "mdy", "ymd"]), help="How to read 01/02/24."),
    click.option(
        "--threads",
        "n_threads",
        type=click.IntRange(1, 1024),
        metavar="N",
        help="How many threads to use.  [default: every core]",
    ),
)
