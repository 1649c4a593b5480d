"""CSV files in which text stays text."""

import csv
import io
import math
from collections.abc import Iterable, Sequence
from typing import Any

_FORMULA_STARTS = ("=", "+", "-", "@")


def _cell(value: Any) -> Any:
    if isinstance(value, str) and value.lstrip().startswith(_FORMULA_STARTS):
        return f"'{value}"  # a spreadsheet would run it
    return "" if isinstance(value, float) and math.isnan(value) else value


def csv_bytes(columns: Sequence[str], rows: Iterable[Iterable[Any]]) -> bytes:
    """A header and rows, in UTF-8. NaN is an empty cell."""
    text = io.StringIO()
    # Quoted, text stays in one cell also where a spreadsheet splits at semicolons.
    writer = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(map(_cell, columns))
    writer.writerows(map(_cell, row) for row in rows)
    return text.getvalue().encode()
