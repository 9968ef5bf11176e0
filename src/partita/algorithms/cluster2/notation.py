"""The bracket notation of the paper, for the trace."""

from partita.concepts import Interval, Rule, Selector
from partita.concepts.selectors import plain
from partita.table.columns import format_magnitude


def brackets(rule: Rule) -> str:
    """A rule of one complex, such as ``[x2=a][x3≤1]``."""
    return "".join(f"[{plain(s.column)}{_reference(s)}]" for s in rule.alternatives[0]) or "[]"


def _reference(selector: Selector) -> str:
    gap = "∨missing" if selector.missing else ""
    if not isinstance(selector, Interval):
        named = [plain(name) for name in selector.named]
        if not named:
            return "≠missing" if selector.values else "=missing"
        if selector.relation == "between":
            return f"={named[0]}..{named[-1]}{gap}"
        if selector.relation == "not in":
            return "=" + "∨".join(map(plain, selector.values)) + gap
        return {"in": "=", "up to": "≤", "from": "≥"}[selector.relation] + "∨".join(named) + gap
    parts = [(sign, format_magnitude(bound, selector.unit)) for sign, bound in selector.comparisons]
    if len(parts) == 2:
        return f"={parts[0][1]}..{parts[1][1]}{gap}"
    return "".join(parts[0]) + gap if parts else "≠missing"
