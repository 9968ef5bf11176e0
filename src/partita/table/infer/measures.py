"""Numbers that each carry their unit of measure, as in 37.6 mm."""

import re

import pyarrow.compute as pc

from partita.table import arrow
from partita.table.infer.cells import Cells
from partita.table.infer.numbers import NUMBER

_MEASURED = re.compile(
    r"[-+−]?[\d.,' ]*\d\s?([mck]?m[²³]?|in|ft|mi|[mk]?g|lbs?|oz|m?[lL]|°[CF]?|m?s|sec|min|h|hrs?"
    r"|hours|months|years|yrs|km/h|mph|k?Wh?|V|kcal|[kKMGT]B|[kMG]?Hz|mmHg|bpm|sq ?ft)"
)
#: So few distinct amounts may as well be classes, as loans of 36 and 60 months are.
_FEW = 20


def without_measure(cells: Cells, is_number: bool) -> Cells:
    """The bare numbers, if every cell ends in one same unit; else the cells as they are.

    ``is_number`` says that the column is known to hold numbers, however few.
    """
    if not cells.is_text or cells.categorical or cells.typed or cells.is_plain:
        return cells
    if len(cells.some_words) <= (0 if is_number else _FEW):
        return cells
    if not (first := _MEASURED.fullmatch(cells.some_words.some(1)[0].as_py())):
        return cells
    texts = cells.words.texts
    unit = rf"[\s\x{{a0}}]?{first[1]}"
    if not arrow.matches(texts, f"(?:{NUMBER}){unit}").all():
        return cells
    return cells.measured(pc.replace_substring_regex(texts, f"{unit}$", ""), first[1])
