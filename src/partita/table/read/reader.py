"""What every format offers: column names, and cells in blocks."""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property

from partita.table.columns import Block, free_name
from partita.table.limits import check_width


class Reader:
    """A table that is already in memory. Formats that can be streamed override the methods."""

    #: Whether it is too large to hold in memory.
    is_large = False
    #: Whether semicolons part the cells, in which case 1.234 may well mean a thousand and more.
    semicolons = False
    #: The names of the columns that hold a frame's index.
    index: Collection[str] = ()
    #: Whether the first column may be a record key that only its values give away.
    may_lead_with_key = False

    def __init__(self, header: Sequence[str] | int, block: Block = None) -> None:
        """``header`` is the names as they came, or the number of columns that have none."""
        self.named = not isinstance(header, int)
        check_width(header if isinstance(header, int) else len(header))
        self.header = [f"x{i + 1}" for i in range(header)] if isinstance(header, int) else [*header]
        #: What the reader has done so far that the user should know, by subject.
        self.notes: dict[str, str] = {}
        self._block = block

    @cached_property
    def names(self) -> list[str]:
        """The header made usable: no surrounding spaces, no name blank and none repeated."""
        given = [name.strip() or f"unnamed_{i + 1}" for i, name in enumerate(self.header)]
        taken, names = set(given), dict[str, None]()
        for name in given:
            if name in names:
                renamed = free_name(name, taken)
                self.notes[renamed] = f"A second column {name!r} is called {renamed!r}."
                taken.add(name := renamed)
            names[name] = None
        return list(names)

    def whole(self) -> Block:
        return self._block

    def blocks(self) -> Iterator[Block]:
        yield self.whole()

    def where(self, row: int) -> str:
        """A row's place as the user would look for it."""
        return f"row {row + 1}"
