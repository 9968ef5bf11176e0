"""A colour for each cluster, the same in every view."""

_COLORS = [
    "#2b6cb0",
    "#e07b1a",
    "#2f9468",
    "#c8423b",
    "#7d5bb5",
    "#8a6144",
    "#d45fa5",
    "#1b9eb3",
    "#a39a16",
    "#566273",
    "#174276",
    "#a34f00",
    "#17603f",
    "#85221f",
    "#4b3184",
    "#c39469",
    "#932f6d",
    "#0b6674",
    "#66680d",
    "#6ba3dc",
    "#eaa43a",
    "#6bb85c",
    "#ea8175",
    "#ab8fdb",
    "#4fbdb0",
    "#2c2f36",
]
GREY = "#b4bac4"
INK = "#1d2430"
MUTED = "#5d6878"
#: Apart from the clusters' colours, so that a category is never taken for a cluster.
CATEGORIES = ("#27496d", "#7fb7be", "#f2c57c", "#b5656b", "#c9b8dd", "#6b8f4e")
_ABOVE, _BELOW, _WHITE = "#f4b266", "#8fbbe8", "#ffffff"


def color(position: int) -> str:
    """The colour of the cluster at this position; -1, for rows in no cluster, is grey."""
    return GREY if position < 0 else _COLORS[position % len(_COLORS)]


def shade(amount: float) -> str:
    """A background for a figure, from blue at -1 through white to orange at 1."""
    return _mixed(_WHITE, _ABOVE if amount > 0 else _BELOW, abs(amount))


def ramp(steps: int) -> list[str]:
    """From light to dark, for the values of a scale."""
    return [_mixed("#dcebee", "#1c3c5e", step / max(steps - 1, 1)) for step in range(steps)]


def ink_on(fill: str) -> str:
    return _WHITE if sum(bytes.fromhex(fill[1:])) < 420 else INK


def _mixed(one: str, other: str, share: float) -> str:
    pairs = zip(bytes.fromhex(one[1:]), bytes.fromhex(other[1:]), strict=True)
    return "#" + bytes(round(a + share * (b - a)) for a, b in pairs).hex()
