"""How long the command line keeps a user waiting, with and without compiled kernels on disk."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks.timing import Figures, peak_megabytes

_TINY = ("generations=1", "population=8", "samples=1", "test_trials=1")


def _command(arguments: list[str], cache: str, *, finish: bool) -> tuple[float, float]:
    """Seconds from launch until the first generation is on disk, and until the process ends."""
    with tempfile.TemporaryDirectory() as out, tempfile.TemporaryFile("w+") as messages:
        start, log = time.perf_counter(), Path(out, "log.csv")
        with subprocess.Popen(
            [sys.executable, "-m", "evolution", *arguments, "--out", out],
            env={**os.environ, "SWARM_EVO_CACHE": cache},
            stdout=messages,
            stderr=messages,
        ) as process:
            while process.poll() is None and not log.exists():
                time.sleep(0.01)
            first = time.perf_counter() - start
            if not finish:
                process.kill()
        if not log.exists() or (finish and process.returncode):
            messages.seek(0)
            raise RuntimeError(messages.read())
        return first, time.perf_counter() - start


def _cold(arguments: list[str], cache: str) -> Figures:
    first, whole = _command(arguments, cache, finish=True)
    return {
        "Cold, first generation": first,
        "Cold, to the end": whole,
        "Cold, peak MB": peak_megabytes(children=True),
    }


def tiny_run(preset: str, repeats: int) -> Figures:
    arguments = ["run", preset, *(f"--set={setting}" for setting in _TINY)]
    with tempfile.TemporaryDirectory() as cache:
        cold = _cold(arguments, cache)
        warm = median(_command(arguments, cache, finish=False)[0] for _ in range(repeats))
    return {"Warm, first generation": warm, **cold}


def demo() -> Figures:
    with tempfile.TemporaryDirectory() as cache:
        return _cold(["demo"], cache)
