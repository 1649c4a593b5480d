"""The base of every set of options: frozen, checked, and helpful about misspellings."""

import re
from collections.abc import Iterable
from numbers import Integral
from typing import Any, Literal, Self, TypeVar, get_args, get_origin

import numpy as np
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from swarm_envs.errors import describe, unknown

_Name = TypeVar("_Name")


def spelling(name: str) -> str:
    """A choice as we write it: `Var_Sep` and `var sep` are `var-sep`."""
    return re.sub(r"[\s_]+", "-", name.strip().lower())


def named(what: str, name: object, names: Iterable[_Name]) -> _Name:
    """The one of `names` that is meant, however its case and separators were typed."""
    choices = {spelling(str(choice)): choice for choice in names}
    if spelling(str(name)) not in choices:
        raise ValueError(unknown(what, name, map(str, choices.values())))
    return choices[spelling(str(name))]


def check_count(name: str, value: Any, *, least: int) -> int:
    """The value as an int, or an error if it is no whole number from `least` up."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r:.60}")
    return int(value)


def _as_typed(value: Any, annotation: Any, name: str) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, bool) and annotation in (int, float):
        raise ValueError(f"{name} must be a number, not {value}")
    if get_origin(annotation) is Literal and isinstance(value, str):
        return named(name, value, get_args(annotation))
    return value


class Options(BaseModel):
    """Declare each option as a pydantic field, with its default, limits and description."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, validate_default=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _known_names(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        fields = cls.model_fields
        for name in given:
            if name not in fields:
                raise ValueError(unknown("option", name, fields))
        return {k: _as_typed(value, fields[k].annotation, k) for k, value in given.items()}

    @classmethod
    def create(cls, given: Any, prefix: str = "") -> Self:
        """The options, or a ValueError of one line, whose key starts with `prefix`."""
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            raise ValueError(describe(error, prefix)) from None
