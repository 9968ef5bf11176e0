"""Rules for a labelling made elsewhere."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from partita import events
from partita.errors import InputError
from partita.pipeline.input import Input
from partita.pipeline.result import Result


def explain(
    table: Any,
    labels: Any,
    ignore: Iterable[str] = (),
    truth: Any = None,
    scale: str = "robust",
    *,
    progress: events.ProgressListener | None = None,
    **options: Any,
) -> Result:
    """Describe any labelling by rules, each with its precision and coverage.

    ``labels`` is the name of a column, or one label of any type for each row. A missing label
    or -1 puts a row in no cluster. The other arguments are those of ``cluster``.
    """
    given_as = [labels] if isinstance(labels, str) else []
    with events.listening(progress):
        data = Input(
            table, ignore=ignore, truth=truth, scale=scale, stream=False, labels=given_as, **options
        )
        data.table.usable()
        given = data.labelling(labels)
        arguments = {"algorithm": "explain", "labels": given_as[0] if given_as else None}
        result = Result(data, given.labels, arguments, names=given.names)
        if not result.k:
            raise InputError("there is nothing to explain: no row has a label")
        if all_differ(given.labels):
            raise InputError(
                f"each of the {data.n_rows:,} rows has a label of its own; explain needs groups"
            )
        result.rules  # noqa: B018 - found here, where the progress listener hears of it
    return result


def all_differ(labels: np.ndarray) -> bool:
    """Whether these name the rows, as an identifier does, and do not group them."""
    return (
        len(labels) > 20 and np.bincount(labels + 1)[1:].max(initial=0) == 1 and labels.min() >= 0
    )
