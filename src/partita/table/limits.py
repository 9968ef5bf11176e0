"""The sizes beyond which input is refused, or streamed."""

from partita.errors import InputError

MAX_COLUMNS = 20_000
MAX_CATEGORIES = 20_000
#: More distinct texts than this are not spellings of so few categories.
MAX_SPELLINGS = 4 * MAX_CATEGORIES
MAX_LENGTH = 1 << 20  # of a vector
MAX_TREE_DEPTH = 32
#: A sheet may span this many cells, or one for each byte of its XML if that is more.
MAX_SHEET_SPAN = 2_000_000
MAX_SCHEMA_BYTES = 16 << 20

#: A file that holds more than this is streamed, in blocks of about BLOCK_BYTES.
LARGE_BYTES = 512 << 20
BLOCK_BYTES = 16 << 20


def check_width(width: int) -> None:
    if width > MAX_COLUMNS:
        raise InputError(f"the table has {width:,} columns; the limit is {MAX_COLUMNS:,}")
