"""Finds the cell that kept a column of dates from being parsed."""

import datetime
import re
from collections.abc import Sequence

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?:{'|'.join(_MONTHS)})[a-z]*\.?"
DATE = (
    rf"(?:\d{{1,4}}([-/.])\d\d?\1\d{{1,4}}|\d\d?[- ]{_MONTH}[- ,]+\d{{2,4}}"
    rf"|{_MONTH} \d\d?,? \d{{4}})(?:[ t,]+(?P<hour>\d\d?):(?P<minute>\d\d).*)?"
)


def first_bad_date(texts: Sequence[str]) -> int | None:
    """The position of a normalised text that is no date, in the order of fields that suits most."""
    fields = list(map(_fields, texts))
    faults = (
        [k for k, own in enumerate(fields) if not _is_date(own, order)]
        for order in ((0, 1, 2), (2, 1, 0), (2, 0, 1))
    )
    fewest = min(faults, key=len)
    return fewest[0] if fewest else None


def _fields(text: str) -> list[int] | None:
    found = re.fullmatch(DATE, text)
    if not found or int(found["hour"] or 0) > 24 or int(found["minute"] or 0) > 59:
        return None
    parts = re.findall(r"\d+|[a-z]+", text)[:3]
    return [int(part) if part.isdecimal() else _MONTHS.index(part[:3]) + 1 for part in parts]


def _is_date(fields: list[int] | None, order: tuple[int, int, int]) -> bool:
    if fields is None:
        return False
    year, month, day = (fields[k] for k in order)
    try:
        datetime.date(year or 2000, month, day)
    except ValueError:
        return False
    return True
