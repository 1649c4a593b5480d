"""Playing controllers through sweeps of disturbances and sizes."""

import dataclasses
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from evolution.evaluation.conditions import Conditions
from evolution.evaluation.controller import Controller
from evolution.evaluation.evaluator import Evaluator, check_episodes
from evolution.evaluation.scores import TEST_SEED
from evolution.files import StrPath, blaming
from evolution.progress import progress_bar
from evolution.reports.page import check_destination
from evolution.settings import merged
from evolution.studies.folder import is_study
from evolution.studies.records import Study, read_study
from evolution.tolerance.results import Robustness, Subject
from evolution.tolerance.sweeps import choose_sweeps
from swarm_envs.options import check_count
from swarm_envs.randomness import Purpose, trial_seeds

MAX_SCORES = 50_000_000


def robustness(
    *controllers: Controller | Study | StrPath,
    out: StrPath | None = None,
    only: Iterable[str] = (),
    trials: int = 100,
    seed: int = TEST_SEED,
    physics: str = "compiled",
    workers: int | None = None,
    progress: bool = True,
    **settings: Any,
) -> Robustness:
    """Score controllers under each disturbance, and with other sizes of swarm and arena.

    Args:
        controllers: Controllers, their files or names, runs and studies, all of one task.
        out: A folder for a report.
        only: The sweeps to make, such as "dead_share"; by default all.
        settings: `task` and `gv` as for `evaluate`, and `levels`, which gives the levels of a sweep
            or of any other numeric option of the task, as in `levels={"dead_share": [0.1, 0.5]}`.
    """
    if out is not None:
        check_destination(Path(out))
    subjects, settings = _subjects(controllers), merged(settings)
    if not isinstance(levels := settings.pop("levels", {}), Mapping):
        raise ValueError("levels is a table of lists, as in levels.dead_share=[0.1,0.5]")
    bases = [
        Conditions.of_test(next(iter(one.controllers.values())).task.table(), physics, settings)
        for one in subjects
    ]
    if len(ids := sorted({base.task.id for base in bases})) > 1:
        raise ValueError(f"scores of different tasks cannot be compared: {' and '.join(ids)}")
    sweeps = choose_sweeps(bases[0], [only] if isinstance(only, str) else only, levels)
    seeds = trial_seeds(check_count("trials", trials, least=1), seed, Purpose.TEST)

    plan, total = {}, 0
    for subject, base in zip(subjects, bases, strict=True):
        check_episodes(len(subject.controllers) * trials)
        for sweep in sweeps:
            with blaming(f"{subject.name} in the sweep of {sweep.name}"):
                plan[subject, sweep] = [sweep.at(base, level) for level in sweep.levels]
            total += len(subject.controllers) * len(sweep.levels) * trials
    if total > MAX_SCORES:
        raise ValueError(f"{total:,} episodes are more than the limit of {MAX_SCORES:,}")

    scores, scales, played = {}, {}, dict[tuple[Subject, str], np.ndarray]()
    with progress_bar("Episodes", total, shown=progress) as bar:
        for (subject, sweep), points in plan.items():
            teams, columns = [one.networks for one in subject.controllers.values()], []
            for point in points:
                if (key := (subject, point.model_dump_json())) in played:  # every sweep's level 0
                    bar.update(played[key].size)
                else:
                    played[key] = Evaluator(point, workers).play(teams, seeds, bar.update)[
                        "fitness"
                    ]
                columns.append(played[key])
            scale = np.array([float(point.task.instance.score_scale()) for point in points])
            scores[subject.name, sweep.name] = np.stack(columns, axis=1)
            varies = (
                sweep.name == "n_robots"
                or len({one.task.instance.score_scale() for one in [*bases, *points]}) > 1
            )
            scales[subject.name, sweep.name] = scale if varies else np.ones(len(points))
    result = Robustness(subjects, sweeps, scores, scales, bases[0])
    return result if out is None else dataclasses.replace(result, page=result.write(Path(out)))


def _subjects(sources: Iterable[Controller | Study | StrPath]) -> list[Subject]:
    found: dict[str, Subject] = {}

    def free(name: str) -> str:
        names = (name if n == 1 else f"{name} ({n})" for n in range(1, len(found) + 2))
        return next(one for one in names if one not in found)

    for source in sources:
        if isinstance(source, Controller):
            name = free("controller")
            found[name] = Subject(name, {name: source})
        elif isinstance(source, Study) or is_study(source):
            study = source if isinstance(source, Study) else read_study(source)
            names = {group: free(group.name) for group in study.plan.groups if study.runs_of(group)}
            if not names:
                raise ValueError(f"the study in {study.folder} has no finished run yet")
            for group, name in names.items():
                champions = {f"seed {run.seed}": run.champion for run in study.runs_of(group)}
                baseline = study.plan.baseline_of(group)
                found[name] = Subject(name, champions, names.get(baseline) if baseline else None)
        else:
            name = free(os.fspath(source))
            found[name] = Subject(name, {name: Controller.load(source)})
    if not found:
        raise ValueError("give at least one controller")
    return list(found.values())
