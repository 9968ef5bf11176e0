"""The map, the curve and the U-matrix, laid out for the report's SVG."""

import math
from typing import Any, NamedTuple

import numpy as np

from partita.pipeline import Result
from partita.report import charts, palette
from partita.report.projection import projection
from partita.report.wording import criterion_name, shortened

_MOST_NAMED = 300  # rows, for the map to name them
_MOST_UNITS = 2_500  # of more, the U-matrix shows a regular selection
_LETTER, _LINE = 5.7, 11.0  # the width and height of a name's letters


class Frame(NamedTuple):
    """A plotting area within a picture of ``width`` by ``height``."""

    width: int
    height: int
    x: charts.Axis
    y: charts.Axis
    titles: tuple[str, str]

    @property
    def left(self) -> int:
        return 30 + round(6.5 * max((len(text) for _, text in self.y.ticks), default=0))

    @property
    def bottom(self) -> int:
        return self.height - (42 if self.x.ticks else 26)

    def across(self, values: Any) -> Any:
        return (self.left + self.x.place(values) * (self.width - 8 - self.left)).round(1)

    def up(self, values: Any) -> Any:
        return (self.bottom - self.y.place(values) * (self.bottom - 8)).round(1)


def row_map(result: Result) -> dict[str, Any]:
    points, codes, titles, in_units, rows = projection(result)
    points = points.clip(-charts.FARTHEST, charts.FARTHEST)
    named = len(result.labels) <= _MOST_NAMED and not result.data.streamed
    names = result.data.row_names(rows) if named else {}
    ends = [(x.min(), x.max()) if len(x) else (0, 1) for x in points.T]
    x, y = (
        axis if in_units else axis._replace(ticks=[])
        for axis in (charts.axis_over(*e) for e in ends)
    )
    size = (1000, 620) if len(names) > 40 else (520, 400)
    frame = Frame(*size, x, y, (shortened(titles[0], 72), shortened(titles[1], 60)))
    places = np.column_stack([frame.across(points[:, 0]), frame.up(points[:, 1])])
    clusters, labels = [], list(result.sizes)
    for code in charts.shown_clusters(result):
        if len(own := places[codes == code]):
            name = shortened(result.name(labels[code]), 18)
            half, (across, up) = 7 + 3.8 * len(name), np.median(own, axis=0)
            across = min(max(across, frame.left + half), frame.width - half)
            clusters.append((round(across, 1), round(up, 1), half, name, palette.color(code)))
    first = {row for own in result.example_rows for row in own[:3].tolist()}
    wanted = [(names.get(row, ""), row in first) for row in rows.tolist()]
    colors = np.array([palette.color(code) for code in codes.tolist()])
    return {
        "frame": frame,
        "radius": round(float(np.clip(70 / math.sqrt(len(rows) or 1), 2, 3.6)), 1),
        # A stroke of no length is a dot, and far shorter to write than a circle.
        "dots": [
            (
                color,
                "".join(f"M{a:g} {u:g}h0" for a, u in places[part][colors[part] == color].tolist()),
            )
            for part in np.array_split(np.arange(len(rows)), 8)
            for color in dict.fromkeys(colors[part].tolist())
        ],
        "clusters": [] if names else clusters,
        "legend": clusters if names else [],
        "names": _placed(places, wanted, frame) if names else [],
    }


def _placed(
    places: np.ndarray, names: list[tuple[str, bool]], frame: Frame
) -> list[tuple[float, float, str, str]]:
    """As many names as fit beside their points: typical rows first, then the outermost."""
    boxes = np.hstack([places - 3, places + 3])
    far = np.hypot(*(places - places.mean(axis=0)).T)
    found = []
    for at in sorted(range(len(names)), key=lambda at: (not names[at][1], -far[at])):
        (x, y), text = places[at], shortened(names[at][0], 22)
        width = _LETTER * sum(1 + (ord(letter) > 0x2E7F) for letter in text)
        beside = [
            (x + 5, y - 5.5),
            (x - 5 - width, y - 5.5),
            (x - width / 2, y - 15),
            (x - width / 2, y + 4),
        ]
        for left, top in beside if text else ():
            box = (left, top, left + width, top + _LINE)
            inside = left > frame.left and box[2] < frame.width and 0 < top < frame.bottom - _LINE
            if (
                inside
                and not ((boxes[:, :2] < box[2:]) & (boxes[:, 2:] > box[:2])).all(axis=1).any()
            ):
                boxes = np.vstack([boxes, box])
                anchor = "start" if left > x else "end" if box[2] < x else "middle"
                across = {"start": left, "end": box[2], "middle": x}[anchor]
                found.append((round(across, 1), round(top + 9, 1), anchor, text))
                break
    return found


def k_curve(result: Result) -> dict[str, Any] | None:
    """None where the verdict tells how k was chosen."""
    if (choice := result.k_choice) is None or choice.criterion == "information":
        return None
    if (
        len(curve := {k: v for k, v in sorted(choice.curve.items()) if abs(v) < charts.FARTHEST})
        < 2
    ):
        return None
    x = charts.axis_over(min(curve), max(curve), most=10)
    x = x._replace(ticks=[tick for tick in x.ticks if tick[0] % 1 == 0])
    y = charts.axis_over(min(curve.values()), max(curve.values()))
    frame = Frame(520, 400, x, y, ("number of clusters", shortened(criterion_name(choice), 60)))
    marks = {choice.runner_up: "runner-up", choice.k: "chosen"}
    points = [(frame.across(k), frame.up(value), marks.get(k)) for k, value in curve.items()]
    return {"frame": frame, "points": points}


def u_matrix(result: Result) -> dict[str, Any] | None:
    if not charts.has_u_matrix(result):
        return None
    units = charts.u_matrix(result)
    step = math.ceil(math.sqrt(len(units.middles) / _MOST_UNITS))
    row, column = np.indices(np.shape(result.details["u_matrix"])).reshape(2, -1)
    kept = np.flatnonzero((row % step == 0) & (column % step == 0))
    corners = (units.middles[:, None] + step * (units.corners - units.middles[:, None]))[kept]
    low, high = corners.min(axis=(0, 1)), corners.max(axis=(0, 1))
    darkness = (units.distances - units.distances.min()) / (np.ptp(units.distances) or 1)
    return {
        "box": " ".join(f"{value:.2f}" for value in (*low, *(high - low))),
        "cells": [
            (" ".join(f"{value:.2f}" for value in own.ravel()), round(0.06 + 0.8 * darkness[at], 2))
            for at, own in zip(kept, corners, strict=True)
        ],
        "dots": [
            (*units.middles[at].round(2), round(step * units.radii[at], 2), units.colors[at])
            for at in kept
            if units.radii[at]
        ],
    }
