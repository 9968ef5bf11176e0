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


def color(position: int) -> str:
    """The colour of the cluster at this position; -1, for rows in no cluster, is grey."""
    return GREY if position < 0 else _COLORS[position % len(_COLORS)]
