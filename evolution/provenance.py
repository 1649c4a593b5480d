"""Which code made a run."""

import functools
import platform
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path
from typing import Any

import evolution
import swarm_envs
from swarm_envs.engine.fingerprint import fingerprint, is_library
from swarm_envs.options import Options
from swarm_envs.task import Task, all_parts

_PACKAGES = ("swarm-evo", "numpy", "numba", "deap", "pymunk", "gymnasium", "pettingzoo")
_DRAWING = ("draw", "view")


@functools.cache
def versions() -> dict[str, str]:
    """Of Python and the packages that a result depends on."""
    found = {"python": platform.python_version()}
    for name in _PACKAGES:
        try:
            found[name] = metadata.version(name)
        except metadata.PackageNotFoundError:  # run from a source tree
            found[name] = "unknown"
    return found


@functools.cache
def _simulator_hash() -> str:
    simulator, networks = Path(swarm_envs.__path__[0]), Path(evolution.__path__[0], "networks")
    files = [networks / "ctrnn.py", networks / "centred.py", *networks.glob("neat_*.py")]
    for folder in ("", "engine", "physics", "sensors"):
        files += (simulator / folder).glob("*.py")
    # Read as text, so that a checkout with Windows line endings gives the same hash.
    return fingerprint(sorted(file.read_text("utf-8") for file in files))


def _members(kinds: Iterable[type]) -> list[tuple[str, Any]]:
    """The methods and constants that some classes define, apart from their pictures."""
    found = []
    for base in kinds:
        if base in Options.__mro__ or is_library(base.__module__):
            continue
        for name, value in sorted(vars(base).items()):
            if not name.startswith(("__", "_abc", "model_")) and name not in _DRAWING:
                for wrapped in ("fget", "func", "__func__"):
                    value = getattr(value, wrapped, value)
                found.append((name, value))
    return found


def _is_built_in(kind: type) -> bool:
    return kind.__module__.startswith("swarm_envs.")


def code_hash(task: Task) -> str:
    """Changes with the task's code, that of its sensors and drives, and the simulator's."""
    foreign = [part for part in all_parts(task) if not _is_built_in(type(part))]
    return fingerprint(_simulator_hash(), [_members(type(one).__mro__) for one in (task, *foreign)])


def own_code_hash(task: Task) -> str | None:
    """Changes with what a user wrote of the task and its parts. A built-in task has none."""
    kinds = (base for one in (task, *all_parts(task)) for base in type(one).__mro__)
    members = _members(kind for kind in kinds if not _is_built_in(kind))
    return fingerprint(members, opaque="swarm_envs.") if members else None
