"""Errors that name their cause in a line."""

import difflib
from collections.abc import Iterable
from typing import Any

from pydantic import ValidationError


class TaskCodeError(ValueError):
    """A task's own code cannot be compiled, or breaks a rule of tasks."""


def unknown(what: str, name: object, known: Iterable[str]) -> str:
    """The message for a name that does not exist, with the likeliest correction."""
    names = list(known)
    lowered = {candidate.lower(): candidate for candidate in names}
    close = difflib.get_close_matches(str(name).lower(), lowered, n=1)
    if close:
        return f"unknown {what} {name!r}; did you mean {lowered[close[0]]!r}?"
    return f"unknown {what} {name!r}; choose from {', '.join(names) or 'nothing'}"


def describe(error: ValidationError, prefix: str = "") -> str:
    """The first of pydantic's complaints, with the key and the value that it is about."""
    detail: Any = error.errors()[0]
    key = prefix + ".".join(str(part) for part in detail["loc"])
    if detail["type"] == "value_error":
        cause = str(detail["ctx"]["error"])
    elif detail["type"] == "missing":
        cause = "is missing"
    else:
        cause = f"{detail['msg'][0].lower()}{detail['msg'][1:]}, not {detail['input']!r:.60}"
    key = key.rstrip(".")
    return f"{key}: {cause}" if key else cause
