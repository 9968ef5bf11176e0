"""What the user can say about how to read a table."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from partita.errors import InputError, unknown
from partita.table.schema import Schema


@dataclass
class ReadOptions:
    """The keyword options of ``as_table`` and ``open_source``. None leaves it to the reader."""

    schema: Schema = None
    #: Columns to keep out of the fit.
    ignore: tuple[str, ...] = ()
    #: Columns that hold labels: read as categories whatever they hold, and kept out of the fit.
    #: True stands for every column that is not ignored.
    labels: tuple[str, ...] | bool = ()
    #: The markers of a missing cell, in the place of the default ones. A blank always is one.
    na: tuple[str, ...] | None = None
    encoding: str | None = None
    #: A worksheet's name, or its number from 1.
    sheet: str | int | None = None
    #: One character, "tab", or "space" for runs of blanks.
    separator: str | None = None
    header: bool | None = None
    #: "." or ",".
    decimal: str | None = None
    #: "dmy", "mdy" or "ymd": how to read 01/02/24.
    dates: str | None = None
    n_threads: int | None = None

    def __post_init__(self) -> None:
        self.ignore = texts_of(self.ignore)
        self.labels = self.labels if isinstance(self.labels, bool) else texts_of(self.labels)
        self.na = None if self.na is None else texts_of(self.na)
        if self.decimal not in (None, ".", ","):
            raise unknown("decimal mark", self.decimal, ".,")
        if self.dates not in (None, "dmy", "mdy", "ymd"):
            raise unknown("order of day and month", self.dates, ["dmy", "mdy", "ymd"])
        if self.separator is not None:
            named = {"tab": "\t", "\\t": "\t", "space": " "}
            self.separator = named.get(self.separator, self.separator)
            if (
                len(self.separator) != 1
                or not self.separator.isascii()
                or self.separator in '"\r\n\0'
            ):
                raise InputError("the separator must be one ASCII character, 'tab' or 'space'")
        try:
            "".encode(self.encoding or "utf-8")
        except (LookupError, ValueError):
            raise unknown("encoding", self.encoding, ["utf-8", "utf-16", "cp1252"]) from None

    def label_names(self, names: Iterable[str]) -> tuple[str, ...]:
        if isinstance(self.labels, bool):
            return tuple(name for name in names if self.labels and name not in self.ignore)
        return self.labels


def texts_of(values: Any) -> tuple[str, ...]:
    if values is None:
        return ()
    if isinstance(values, str) or not isinstance(values, Iterable):
        values = [values]
    return tuple(str(value).strip() for value in values)
