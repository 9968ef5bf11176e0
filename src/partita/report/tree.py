"""The nesting of the clusters as lines, which the terminal and the report both show."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from partita.pipeline import Result
from partita.report.wording import abbreviator, listing, percent

if TYPE_CHECKING:
    from partita.pipeline.nesting import Node

_RELIABLE = 0.9  # a test that is right less often is shown with its precision


class Line(NamedTuple):
    branches: str
    rule: str
    share: str
    holds: str


def lines(result: Result) -> list[Line]:
    short = abbreviator(result.table)
    return [line._replace(rule=short(line.rule)) for line in _lines(result, result.nesting, "")]


def _lines(result: Result, parent: "Node", indent: str) -> Iterator[Line]:
    for node in parent.children:
        assert node.rule is not None
        last, rule = node is parent.children[-1], str(node.rule.rule)
        if node.rule.precision < _RELIABLE:
            rule += f" (right for {percent(node.rule.precision)})"
        names = listing(map(result.name, node.labels), 8)
        noun = f"cluster{'s' * (len(node.labels) > 1)} " * (not result.is_named)
        holds = noun + names if names else "a finer group"
        yield Line(indent + ("└─" if last else "├─"), rule, percent(node.share), holds)
        yield from _lines(result, node, indent + ("   " if last else "│  "))
