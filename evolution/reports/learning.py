"""What logs and sampled behaviours say of how runs went."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.distance import pdist

from evolution.reports.figures import Curve
from evolution.studies.plan import Group
from evolution.studies.records import Record, Study

_POINTS_A_CURVE = 250
_MOST_BEHAVIOURS = 2_000


def progress_of(run: Record) -> np.ndarray:
    """By generation: the highest selection score so far, or else the best training fitness."""
    if "selection_fitness" in run.log:
        return np.maximum.accumulate(run.log["selection_fitness"])
    return run.log["best_fitness"]


def learning_curves(study: Study, groups: dict[str, Group]) -> dict[str, Curve]:
    """Of each group's finished runs, or if there are none of the generations that all have done."""
    found = {}
    for name, group in groups.items():
        if runs := study.runs_of(group) or study.runs_of(group, finished=False):
            courses = [progress_of(run) for run in runs]
            last = min(map(len, courses)) - 1
            x = np.unique(np.linspace(0, last, _POINTS_A_CURVE).round().astype(int))
            found[name] = Curve(x, np.array([course[x] for course in courses]))
    return found


def behaviours_of(runs: Sequence[Record], names: Sequence[str]) -> np.ndarray:
    """A random sample of the runs' individuals, with a column for each name."""
    tables = [
        np.column_stack([run.behaviours[name] for name in names])
        for run in runs
        if run.behaviours.keys() >= set(names)
    ]
    rows = np.concatenate([np.empty((0, len(names))), *tables])
    return rows[np.random.default_rng(0).permutation(len(rows))[:_MOST_BEHAVIOURS]]


def exploration(run: Record) -> float:
    """The mean distance between the behaviours of two of a run's individuals."""
    names = run.group.config.behaviour
    rows = behaviours_of([run], names) if names else np.empty(0)
    return float(pdist(rows).mean()) if len(rows) > 1 else np.nan
