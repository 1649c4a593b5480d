"""A short run that shows what the toolkit does."""

import itertools
from pathlib import Path

from evolution.evaluation.watching import watch
from evolution.experiments.result import Result
from evolution.experiments.running import run
from evolution.files import StrPath

VIDEO = "swarm.gif"


def demo(
    out: StrPath | None = None, *, workers: int | None = None, progress: bool = True
) -> Result:
    """Evolve aggregation on a small, fixed budget, and record the champion as `swarm.gif`.

    The folder is by default the first of `demo`, `demo-2` and so on that does not exist yet.
    """
    if out is None:
        names = itertools.chain(["demo"], (f"demo-{number}" for number in itertools.count(2)))
        out = next(name for name in names if not Path(name).exists())
    result = run("demo", out=out, workers=workers, progress=progress)
    if not (video := Path(out, VIDEO)).exists():
        watch(result.champion, video=video, size=540)
    return result
