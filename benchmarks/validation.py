"""Checks that take too long for CI: `python -m benchmarks.validation --help`."""

import math
import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import click
import numpy as np

import evolution
from evolution.evaluation.conditions import Conditions
from evolution.evaluation.evaluator import Evaluator
from swarm_envs.randomness import Purpose, trial_seeds
from swarm_envs.rollout import core_count

TOLERANCE, STANDARD_ERRORS = 0.03, 3
SOLVED, SOLVED_SHARE = 5, 0.9
_SEEDS_A_JOB = 48


def _pool() -> ProcessPoolExecutor:
    # pymunk is driven from Python, so only processes put it on several cores.
    return ProcessPoolExecutor(core_count(), multiprocessing.get_context("spawn"))


def _conclude(passed: bool, rule: str) -> None:
    click.echo(f"{'PASS' if passed else 'FAIL'}: {rule}")
    sys.exit(not passed)


def _on_both_physics(controller: "evolution.Controller", seeds: list[int]) -> np.ndarray:
    """Returns (2, seeds), pymunk's first."""
    conditions = (
        Conditions.of_test(controller.task.table(), p, {}) for p in ("pymunk", "compiled")
    )
    return np.array(
        [Evaluator(one, 1).play([controller.networks], seeds)["fitness"][0] for one in conditions]
    )


def compare(name: str, scores: np.ndarray, errors: float) -> bool:
    """Print a row for scores (2, seeds), and say if they agree to 3% plus `errors` errors."""
    pymunk, compiled = scores.mean(axis=1)
    difference = compiled - pymunk
    error = np.std(scores[1] - scores[0], ddof=1) / math.sqrt(scores.shape[1])  # paired by seed
    allowed = TOLERANCE * abs(pymunk) + errors * error
    agree = bool(abs(difference) <= allowed)
    share = f" ({difference / pymunk:+.1%})" if pymunk else ""
    click.echo(
        f"| {name} | {pymunk:.2f} | {compiled:.2f} | {difference:+.2f}{share} | {error:.2f} "
        f"| {allowed:.2f} | {'pass' if agree else 'fail'} |"
    )
    return agree


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
def main() -> None:
    """Long checks. Each prints a Markdown table, and exits with status 1 if it fails."""


@main.command()
@click.argument(
    "paths",
    metavar="CONTROLLER...",
    nargs=-1,
    required=True,
    type=click.Path(exists=True, path_type=Path),
)
@click.option("--trials", type=click.IntRange(2), default=400, show_default=True)
def agreement(paths: tuple[Path, ...], trials: int) -> None:
    """Score controller files or run folders on the same seeds under both physics."""
    try:
        controllers = [evolution.Controller.load(path) for path in paths]
    except (OSError, ValueError) as error:
        raise click.ClickException(str(error)) from None
    seeds = trial_seeds(trials, 0, Purpose.TEST)
    shares = [seeds[at : at + _SEEDS_A_JOB] for at in range(0, trials, _SEEDS_A_JOB)]
    click.echo("| Controller | pymunk | Compiled | Difference | Standard error | Allowed | |")
    click.echo("|---" * 7 + "|")
    scores, verdicts = [], []
    with _pool() as pool:
        jobs = [pool.map(_on_both_physics, [one] * len(shares), shares) for one in controllers]
        for path, parts in zip(paths, jobs, strict=True):
            scores.append(np.hstack(list(parts)))
            verdicts.append(compare(str(path), scores[-1], STANDARD_ERRORS))
    verdicts.append(compare("Pooled", np.mean(scores, axis=0), 0))
    _conclude(
        all(verdicts),
        f"over {trials} seeds, pooled means must agree within {TOLERANCE:.0%}, and each "
        f"controller's within {TOLERANCE:.0%} plus {STANDARD_ERRORS} standard errors",
    )


def _coevolve(seed: int, generations: int) -> tuple[float, float]:
    settings = {"seed": seed, "generations": generations, "task.variant": "fix-tog"}
    result = evolution.run("collection-base", workers=1, progress=False, **settings)
    return result.selection_score, result.score


@main.command()
@click.option("--runs", type=click.IntRange(1), default=10, show_default=True)
@click.option("--generations", type=click.IntRange(1), default=250, show_default=True)
def ccea(runs: int, generations: int) -> None:
    """Evolve `collection-base` on fix-tog with seeds 0, 1 and so on."""
    click.echo("| Seed | Selection score | Fresh trials on pymunk |\n|---|---|---|")
    scores = []
    with _pool() as pool:
        for seed, pair in enumerate(pool.map(_coevolve, range(runs), [generations] * runs)):
            scores.append(pair)
            click.echo(f"| {seed} | {pair[0]:.2f} | {pair[1]:.2f} |")
    selected, fresh = (np.array(scores) > SOLVED).sum(axis=0)
    needed = math.ceil(SOLVED_SHARE * runs)
    # The selection score is the paper's figure, but it is biased upward.
    _conclude(
        fresh >= needed,
        f"{needed} of {runs} runs must score above {SOLVED} on fresh trials, and {fresh} did "
        f"({selected} by selection score)",
    )


if __name__ == "__main__":
    main()
