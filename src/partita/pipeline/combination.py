"""One labelling from a table whose columns are labellings."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from partita.engines.predictor import Predictor
from partita.errors import InputError
from partita.pipeline.explanation import all_differ
from partita.pipeline.input import Input
from partita.pipeline.result import Result


def combine_columns(
    table: Any,
    k: int | str = "auto",
    ignore: Iterable[str] = (),
    truth: str | None = None,
    seed: int = 0,
    **options: Any,
) -> Result:
    """Merge the labellings in the columns of a table. ``truth`` is only scored against."""
    from partita.algorithms.consensus import Combiner

    data = Input(table, ignore=ignore, truth=truth, stream=False, labels=True, **options)
    members, columns = {}, list(data.table.columns)
    for at, column in enumerate(columns):
        if column.name not in data.roles.ignored and column.name != data.truth_name:
            if all_differ(labels := data.labelling(column.name).labels):
                columns[at] = replace(column, left_out="it gives each row a label of its own")
            else:
                columns[at], members[column.name] = replace(column, left_out=None), labels
    if not members:
        raise InputError("no column is left to combine")
    data.table = data.table.with_columns(columns)
    merged = Combiner(k, random_state=seed, n_threads=data.n_threads).fit(members)
    predictor = Predictor("combine", estimator=merged)
    arguments = {"algorithm": "combine"}
    return Result(data, merged.labels_, arguments, predictor, merged.k_choice_, described=False)
