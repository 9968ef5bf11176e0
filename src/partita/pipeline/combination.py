"""One labelling from a table whose columns are labellings."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from partita.errors import InputError
from partita.pipeline.data import Data
from partita.pipeline.explanation import all_differ
from partita.pipeline.outputs import write_labelled
from partita.pipeline.plain import plain_choice, plain_items, plain_score
from partita.pipeline.result import cluster_sizes
from partita.pipeline.scoring import truth_scores


@dataclass(frozen=True)
class Combination:
    data: Data
    labels: np.ndarray
    confidence: np.ndarray
    #: "members", the "agreement" with each, and the "stability" of each cluster.
    details: dict[str, Any]
    k_choice: Any
    notes: tuple[str, ...]

    @cached_property
    def sizes(self) -> dict[int, int]:
        return cluster_sizes(self.labels)

    @cached_property
    def scores(self) -> dict[str, float]:
        return truth_scores(self.data.truth, self.labels)

    @property
    def per_row(self) -> dict[str, np.ndarray]:
        return {"labels": self.labels, "confidence": self.confidence.astype(float).round(4)}

    def write(self, path: str | os.PathLike[str]) -> None:
        write_labelled(self.data.source, path, self.labels)

    def to_json(self) -> dict[str, Any]:
        """Everything but ``per_row``."""
        columns = [
            {key: column[key] for key in ("name", "kind", "missing")}
            | {"used": column["name"] in self.details["members"]}
            for column in self.data.to_json()["columns"]
        ]
        clusters = zip(self.sizes.items(), self.details["stability"], strict=True)
        return {
            "algorithm": "combine",
            "k": len(self.sizes),
            "rows": self.data.n_rows,
            "columns": columns,
            "clusters": [{"label": c, "size": n, "stability": s} for (c, n), s in clusters],
            "scores": {name: plain_score(value) for name, value in self.scores.items()},
            "details": self.details,
            "notes": list(self.notes),
        } | ({"k_choice": plain_choice(self.k_choice)} if self.k_choice else {})


def combine_columns(
    table: Any,
    k: int | str = "auto",
    ignore: Iterable[str] = (),
    truth: str | None = None,
    seed: int = 0,
    **options: Any,
) -> Combination:
    """Merge the labellings in the columns of a table. ``truth`` is only scored against."""
    from partita.algorithms.consensus import Combiner

    ignore = [name.strip() for name in ignore]
    data = Data(table, ignore=ignore, truth=truth, stream=False, labels=True, **options)
    members, notes = {}, list(data.table.notes)
    for name in (column.name for column in data.table.columns):
        if name not in ignore and name != data.truth_name:
            if all_differ(labels := data.labelling(name).labels):
                notes.append(f"Column {name!r} is left out: it gives each row a label of its own.")
            else:
                members[name] = labels
    if not members:
        raise InputError("no column is left to combine")
    merged = Combiner(k, random_state=seed, n_threads=options.get("n_threads"))
    merged.fit(list(members.values()))
    details = plain_items(merged.details()) | {"members": list(members)}
    return Combination(
        data, merged.labels_, merged.confidence_, details, merged.k_choice_, tuple(notes)
    )
