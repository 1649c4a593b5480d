"""Staged (incremental) evolution, after Gomes, Mariano and Christensen (2015).

A run selects on one measure until enough individuals are good at it, then on the next. Stages
that freeze populations give the paper's non-cooperative form.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from evolution.individuals import (
    Floats,
    Measures,
    Results,
    State,
    as_measures,
    assign_fitness,
    measure_scores,
)
from swarm_envs.options import Options


class Stage(Options):
    """One objective, and when to leave it."""

    measure: str = "fitness"
    """The measure that serves as fitness."""
    threshold: float | None = None
    """The score to reach. Every stage but the last has one."""
    share: float = Field(default=0.2, gt=0, le=1)
    """The fraction of the evaluated individuals that must reach it."""
    frozen: tuple[str, ...] = ()
    """Populations that are neither evaluated nor bred."""


class Staging:
    """A run's progress through its stages."""

    def __init__(self, stages: Iterable[Stage]) -> None:
        self.stages = tuple(stages)
        self.index = 0
        if not self.stages:
            raise ValueError("staged evolution needs at least one stage")
        for stage in self.stages[:-1]:
            if stage.threshold is None:
                raise ValueError(f"stage {stage.measure!r} needs a threshold, or it never ends")
        if self.stages[-1].threshold is not None:
            raise ValueError("the last stage never ends, so it takes no threshold")

    @property
    def stage(self) -> Stage:
        return self.stages[self.index]

    def fitness(self, measures: Measures) -> Floats:
        """The present stage's fitness for each row."""
        return measure_scores(measures, self.stage.measure)

    def advance(self, fitness: ArrayLike) -> bool:
        """Move on if this generation's scores complete the stage, and say whether they did."""
        threshold, share = self.stage.threshold, self.stage.share
        if threshold is None or not np.mean(np.asarray(fitness) >= threshold) >= share:
            return False
        self.index += 1
        return True

    def __call__(self, population: Sequence[Any], results: Results) -> bool:
        """One generation of a plain DEAP loop: set each fitness, then `advance`."""
        fitness = self.fitness(as_measures(results, len(population)))
        assign_fitness(population, fitness)
        return self.advance(fitness)

    def state(self) -> State:
        return {"index": self.index}

    def restore(self, state: State) -> None:
        if not 0 <= state["index"] < len(self.stages):
            raise ValueError(f"the saved stage {state['index']} is not among this run's stages")
        self.index = state["index"]
