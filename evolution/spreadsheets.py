"""CSV files in which text stays text."""

import csv
import io
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

_FORMULA_STARTS = ("=", "+", "-", "@")
_ROWS_A_CHUNK = 10_000


def _cell(value: Any) -> Any:
    if isinstance(value, str) and value.lstrip().startswith(_FORMULA_STARTS):
        return f"'{value}"  # a spreadsheet would run it
    return "" if isinstance(value, float) and math.isnan(value) else value


def csv_chunks(columns: Sequence[str], rows: Iterable[Iterable[Any]]) -> Iterator[bytes]:
    """A header and rows, in UTF-8 and a piece at a time. NaN is an empty cell."""
    lines = itertools.chain([columns], rows)
    while some := list(itertools.islice(lines, _ROWS_A_CHUNK)):
        text = io.StringIO()
        # Quoted, text stays in one cell also where a spreadsheet splits at semicolons.
        writer = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
        writer.writerows(map(_cell, row) for row in some)
        yield text.getvalue().encode()
