"""The hardware and the versions that figures were measured with."""

import os
import platform
import re
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from llvmlite import binding

_PACKAGES = ("swarm-evo", "numpy", "numba", "pymunk", "gymnasium", "pettingzoo", "neat-python")


def cores() -> int:
    # `swarm_envs` has the like, but a child's peak memory starts at its parent's size.
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def vector_unit() -> str | None:
    """The widest of x86's, if it has AVX2 or more."""
    features = binding.get_host_cpu_features()
    return "AVX-512" if features.get("avx512f") else "AVX2" if features.get("avx2") else None


def describe() -> dict[str, str]:
    model = platform.processor() or platform.machine()
    with suppress(OSError):
        if found := re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()):
            model = found[1]
    versions = [f"Python {platform.python_version()}"]
    for name in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            versions.append(f"{name} {metadata.version(name)}")
    kind = ", ".join(filter(None, (binding.get_host_cpu_name(), vector_unit())))
    return {
        "hardware": f"{cores()}-core {model} ({kind}), {platform.system()}",
        "versions": ", ".join(versions),
    }
