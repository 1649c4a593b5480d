"""Which code made a run."""

import functools
import platform
from importlib import metadata
from pathlib import Path
from typing import Any

import evolution
import swarm_envs
from swarm_envs.engine.fingerprint import fingerprint, is_library
from swarm_envs.options import Options
from swarm_envs.task import Task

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
    files = [*networks.glob("ctrnn.py"), *networks.glob("neat_*.py")]
    for folder in ("", "engine", "physics", "sensors"):
        files += (simulator / folder).glob("*.py")
    # Read as text, so that a checkout with Windows line endings gives the same hash.
    return fingerprint(sorted(file.read_text("utf-8") for file in files))


def _members(kind: type) -> list[tuple[str, Any]]:
    """The methods and constants that a class and its bases define, apart from its pictures."""
    found = []
    for base in kind.__mro__:
        if base in Options.__mro__ or is_library(base.__module__):
            continue
        for name, value in sorted(vars(base).items()):
            if not name.startswith(("__", "_abc", "model_")) and name not in _DRAWING:
                for wrapped in ("fget", "func", "__func__"):
                    value = getattr(value, wrapped, value)
                found.append((name, value))
    return found


def code_hash(task: Task) -> str:
    """Changes with the task's code, that of its sensors and drives, and the simulator's."""
    parts = [*task.parts(), *(part for kind in task.team() for part in (kind.drive, *kind.sensors))]
    foreign = [part for part in parts if not type(part).__module__.startswith("swarm_envs.")]
    return fingerprint(_simulator_hash(), [_members(type(one)) for one in (task, *foreign)])
