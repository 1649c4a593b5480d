"""A hash of what a function computes: its bytecode, and everything that it refers to.

It needs no source file, so it works for a notebook's cells, and it ignores line numbers.
"""

import dis
import functools
import hashlib
import sys
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba.core.types import Type

_LIBRARIES = {"numba", "numpy", "llvmlite", *sys.stdlib_module_names}


def is_library(module: str | None) -> bool:
    """Whether a module is one that numba already knows how to compile calls to."""
    return (module or "").partition(".")[0] in _LIBRARIES


def plain_function(value: Any) -> FunctionType | None:
    """The Python function to compile for a value, looking through numba's own decorators."""
    function = getattr(value, "py_func", value)
    if not isinstance(function, FunctionType) or hasattr(function, "is_primitive"):
        return None
    return None if is_library(function.__module__) else function


def _code_objects(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _code_objects(constant)


def names_in(function: FunctionType) -> list[str]:
    """Every global and attribute name in a function, with those of its inner functions."""
    return sorted({name for code in _code_objects(function.__code__) for name in code.co_names})


@functools.lru_cache(maxsize=4096)
def _global_names(code: CodeType) -> list[str]:
    steps = (step for inner in _code_objects(code) for step in dis.get_instructions(inner))
    return [step.argval for step in steps if step.opname == "LOAD_GLOBAL"]


def globals_of(function: FunctionType) -> dict[str, Any]:
    """The globals that a function reads."""
    scope = function.__globals__
    return {name: scope[name] for name in _global_names(function.__code__) if name in scope}


def is_namespace(value: Any) -> bool:
    """Whether a value is a user's module or class, whose attributes a function may read."""
    if isinstance(value, ModuleType):
        return not is_library(value.__name__)
    return isinstance(value, type) and not is_library(value.__module__)


def _describe(
    value: Any, names: list[str], open_: tuple[int, ...], met: list[CodeType], opaque: str | None
) -> Any:
    if id(value) in open_:
        return "cycle", open_.index(id(value))

    def describe(member: Any, names: list[str] = names) -> Any:
        return _describe(member, names, (*open_, id(value)), met, opaque)

    home = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None)
    if opaque and f"{home}.".startswith(opaque) and hasattr(value, "__name__"):
        return value.__name__
    if function := plain_function(value):
        cells = [cell.cell_contents for cell in function.__closure__ or ()]
        used = (function.__code__, globals_of(function), cells, function.__defaults__)
        return describe(used, names_in(function))
    if isinstance(value, CodeType):
        met.append(value)
        variables = value.co_names, value.co_varnames, value.co_freevars
        return value.co_code, *variables, describe(value.co_consts)
    if is_namespace(value):
        members = {name: vars(value)[name] for name in names if name in vars(value)}
        return value.__name__, describe(members)
    if isinstance(value, dict):
        return [(key, describe(member)) for key, member in value.items()]
    if isinstance(value, tuple | list):
        return getattr(value, "_fields", None), [describe(member) for member in value]
    if isinstance(value, set | frozenset):
        return sorted(map(repr, value))
    if isinstance(value, np.ndarray):
        return str(value.dtype), value.shape, hashlib.sha256(value.tobytes()).hexdigest()
    if isinstance(value, Type):
        return str(value)
    if isinstance(value, ModuleType) or callable(value):
        if wrapped := plain_function(getattr(value, "__wrapped__", None)):  # as by numba.vectorize
            return type(value).__name__, describe(wrapped)
        return getattr(value, "__module__", None), getattr(value, "__name__", type(value).__name__)
    return repr(value)


def survey(*values: Any, opaque: str | None = None) -> tuple[str, list[CodeType]]:
    """The values' `fingerprint`, and all the code that they reach."""
    met: list[CodeType] = []
    description = _describe(values, [], (), met, opaque)
    return hashlib.sha256(repr(description).encode()).hexdigest()[:24], met


def fingerprint(*values: Any, opaque: str | None = None) -> str:
    """A short hash that changes whenever the values, or any code that they reach, change.

    Code in the package whose name and a dot are `opaque` counts by its name alone.
    """
    return survey(*values, opaque=opaque)[0]
