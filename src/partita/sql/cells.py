"""A table's cells in SQL: as numbers, as categories, or as missing."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from partita.errors import InputError
from partita.sql.dialects import READABLE, Dialect
from partita.sql.terms import case, number
from partita.table.categories import aliases, fold, is_number
from partita.table.columns import Column, Form, format_magnitude, format_number, numeric_markers
from partita.table.layout import Layout


class Cells:
    """Whatever the dialect cannot read as partita does is an InputError that says why."""

    def __init__(self, dialect: Dialect, layout: Layout | None) -> None:
        self.dialect, self.na = dialect, layout.na if layout else ()
        self.columns = {column.name: column for column in layout.columns} if layout else {}
        self._keys = Counter(dialect.name_key(_header(c) or c.name) for c in self.columns.values())

    def name(self, column: Column) -> str:
        header, dialect = _header(column), self.dialect
        if dialect is READABLE:
            return dialect.identifier(header or column.name)
        if not header:
            raise self._refusal(column, "its name in the table is blank or repeated")
        if self._keys[dialect.name_key(header)] > 1:
            raise self._refusal(column, "another column has a name that is the same there")
        if re.search(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]", header) or (
            (dialect.name, header[-1]) == ("mysql", " ")
            or (dialect.name == "spark" and "${" in header)
        ):
            raise self._refusal(column, "no column there can have such a name")
        return dialect.identifier(header)

    def number(self, column: Column) -> str:
        """As in ``Column.values``, and NULL where that is missing."""
        if column.unit:
            seconds = self.seconds(column)
            return f"({seconds} / 864e2)" if column.kind == "date" else seconds
        name, form = self.name(column), column.form or Form()
        value = self.dialect.number.format(name)
        if self.dialect.name == "sqlite" and (form.style == "text" or column.notation == ","):
            digits = self.dialect.number.format(self._bare(name, column.notation or ".", form.unit))
            value = case([(f"typeof({name}) = 'text'", digits)], name)
        for marker in (*numeric_markers(self.na), *column.markers):
            value = f"NULLIF({value}, {format_number(marker)})" if abs(marker) < 1e300 else value
        return value

    def seconds(self, column: Column) -> str:
        dialect, form = self.dialect, column.form or Form()
        dates = dialect.zoned if form.zoned else dialect.naive
        template = {"time": dialect.time, "duration": dialect.duration}.get(
            column.unit or "", dates
        )
        if template is None:
            raise self._refusal(column, f"there is no one type for a {column.unit} there")
        if form.style == "serial" or (form.style == "text" and dialect.name == "sqlite"):
            raise self._refusal(
                column, "the table does not write it in ISO 8601; fit on one that does"
            )
        return f"({template.format(self.name(column))})"

    def compared(self, column: Column, sign: str, bound: float) -> str:
        """A test of the magnitude, which is NULL for a missing cell."""
        form = column.form or Form()
        if column.unit and self.dialect.iso_literals and form.style != "serial":
            text = format_magnitude(bound, column.unit)
            if column.unit == "duration":
                return f"{self.name(column)} {sign} INTERVAL '{format_number(bound)}' SECOND"
            if form.zoned:
                text = text + " 00:00:00" * (" " not in text) + "Z"
            return f"{self.name(column)} {sign} '{text.replace(' ', 'T') if form.with_t else text}'"
        if column.kind == "date" and self.dialect is READABLE:
            return f"{self.name(column)} {sign} '{format_magnitude(bound, 'date')}'"
        if column.kind == "date":  # dates are rounded to milliseconds first
            bound += 0.5 if sign in ("<=", ">") else -0.5
            if sign == "=":
                return f"ROUND({self.seconds(column)} * 1e3) = {number(bound + 0.5)}"
            return f"{self.seconds(column)} {sign} {number(bound / 1000)}"
        # A long decimal literal is read as DECIMAL, whose cast to DOUBLE can be an ulp off.
        text = format_number(bound)
        return f"{self.number(column)} {sign} {number(bound) if len(text) > 15 else text}"

    def missing(self, column: Column, negated: bool = False) -> str:
        is_null = "IS NOT NULL" if negated else "IS NULL"
        if column.kind != "category":
            is_bare = column.unit and self.dialect.name != "sqlite"
            return f"{self.name(column) if is_bare else self.number(column)} {is_null}"
        if not (self.dialect.folds or column.no_answers):
            return f"{self.name(column)} {is_null}"
        text = f"COALESCE(TRIM({self.dialect.text.format(self.name(column))}), '')"
        markers = [text for text in self.na if text not in column.categories]
        test = self._among(text, ["", *markers, *(text.strip(" ") for text in column.no_answers)])
        return f"NOT {test}" if negated else test

    def among(self, column: Column, codes: Iterable[int]) -> str:
        """Whether the cell is one of these categories. It may be NULL for a missing one."""
        codes, name, others = list(codes), self.name(column), aliases(column)
        texts = [text for code in codes for text in column.spelled(column.categories[code])]
        # Only some engines write a boolean as a word.
        if not self.dialect.folds and "true" not in map(fold, column.categories):
            return self._among(name, texts)
        texts = [text.strip(" ") for text in texts] + [a for a, c in others.items() if c in codes]
        texts += [f"{text}.0" for text in texts if is_number(text) and "." not in text]
        text = f"TRIM({self.dialect.text.format(name)})"
        # Engines lower ASCII alone, or all letters; they disagree on a few, such as İ and final Σ.
        odd = [each for each in texts if re.search("[İΣ]", each)]
        lowered = [t.encode().lower().decode() for t in texts] + [t.lower() for t in texts]
        tests = [self._among(f"LOWER({text})", lowered)]
        # "na" may be a value, while "NA" is a missing cell.
        if markers := [m for m in self.na if m.lower() in lowered and m not in texts]:
            tests.append(f"AND NOT {self._among(text, markers)}")
        tests += [f"OR {self._among(text, odd)}"] if odd else []
        return f"({' '.join(tests)})" if len(tests) > 1 else tests[0]

    def lookup(self, column: Column, values: Sequence[str], otherwise: str, blank: str = "") -> str:
        """Each category's value, and ``otherwise`` for an unseen one and by default a blank."""
        codes: dict[str, list[int]] = {}
        for code, value in enumerate(values):
            codes.setdefault(value, []).append(code)
        branches = [(self.among(column, own), v) for v, own in codes.items() if v != otherwise]
        if blank and blank != otherwise:
            empty = [alias for alias, code in aliases(column).items() if code < 0]
            text = f"LOWER(TRIM({self.dialect.text.format(self.name(column))}))"
            branches += [(self.missing(column), blank)]
            branches += [(self._among(text, [*empty, "0.0"]), blank)] if empty else []
        return case(branches, otherwise)

    def clipped(self, value: str, low: float, high: float) -> str:
        """NULL stays NULL."""
        if low < -1e300 and high > 1e300:
            return value
        if (greatest := self.dialect.greatest) is not None:
            return f"{greatest}({self.dialect.least}({value}, {number(high)}), {number(low)})"
        ends = [
            (f"{value} < {number(low)}", number(low)),
            (f"{value} > {number(high)}", number(high)),
        ]
        return case(ends, value)

    def least(self, terms: Sequence[str]) -> str:
        if len(terms) > 100:  # engines limit a function's arguments
            terms = [self.least(terms[at : at + 100]) for at in range(0, len(terms), 100)]
        return f"{self.dialect.least}({', '.join(terms)})" if len(terms) > 1 else terms[0]

    def check_length(self, characters: int) -> None:
        if characters > (most := self.dialect.most_characters):
            raise InputError(
                f"the model's SQL would pass the limit of {most:,} characters for "
                f"{self.dialect.name}; use fewer columns or clusters, or fit with -a rules"
            )

    def _among(self, text: str, options: Sequence[str]) -> str:
        literals = [self.dialect.literal(option) for option in dict.fromkeys(options)]
        test = f"= {literals[0]}" if len(literals) == 1 else f"IN ({', '.join(literals)})"
        return f"{self.dialect.exact.format(text)} {test}"

    def _bare(self, text: str, mark: str, unit: str | None) -> str:
        """SQLite keeps a formatted number as text, which this makes one that it can cast."""
        dropped = [unit or "", "." if mark == "," else ",", *" \xa0\u202f\u2009'’"]
        text = f"CASE WHEN TRIM({text}) LIKE '%-' THEN '-' ELSE '' END || {text}"
        for old, new in [
            *((each, "") for each in dropped if each),
            (",", "."),
            ("(", "-"),
            ("−", "-"),
        ]:
            text = f"REPLACE({text}, {self.dialect.literal(old)}, '{new}')"
        return text

    def _refusal(self, column: Column, why: str) -> InputError:
        return InputError(f"{self.dialect.name} SQL cannot use the column {column.name!r}: {why}")


def _header(column: Column) -> str:
    return column.name if column.form is None or column.form.header is None else column.form.header
