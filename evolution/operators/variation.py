"""Genome Variations (Romano et al., 2015) as a DEAP operator."""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np

from evolution.networks.neat_genome import NeatGenome
from evolution.operators.trials import Disturbance
from swarm_envs.noise import Variation
from swarm_envs.options import check_count


class GenomeVariations(Disturbance):
    """Evaluates varied copies of a genome, and leaves the genome as it is.

    In each trial each gene, with probability `fraction`, gets U(−`magnitude`, `magnitude`) added.
    The evaluation is given one copy, of the individual's class, or with `copies` a list of that
    many, varied apart as a swarm's robots are. In a team, each member is replaced likewise.
    """

    def __init__(
        self,
        *,
        fraction: float,
        magnitude: float,
        copies: int | None = None,
        samples: int = 1,
        seed: int = 0,
    ) -> None:
        super().__init__(samples=samples, seed=seed)
        self.variation = Variation.create({"fraction": fraction, "magnitude": magnitude})
        self.copies = None if copies is None else check_count("copies", copies, least=1)

    def disturb(self, individual: Any, seed: int) -> tuple[Any, dict[str, Any]]:
        if not isinstance(individual, Mapping):
            return self._vary(individual, seed, 0), {}
        return {
            name: None if member is None else self._vary(member, seed, place)
            for place, (name, member) in enumerate(individual.items())
        }, {}

    def _vary(self, individual: Any, seed: int, place: int) -> Any:
        count = self.copies or 1
        genes = len(individual.genes if isinstance(individual, NeatGenome) else individual)
        changes = self.variation.changes(seed, count, genes, first_robot=place * count)
        varied = [_changed(individual, change) for change in changes]
        return varied if self.copies else varied[0]


def _changed(individual: Any, change: np.ndarray) -> Any:
    twin = copy.deepcopy(individual)
    if isinstance(twin, NeatGenome):
        twin.values = twin.values.copy()
        twin.values[twin.topology.expressed] += change
    elif isinstance(twin, np.ndarray):
        twin += change  # refuses an array of integers, which would silently round
    else:
        for index in change.nonzero()[0].tolist():
            twin[index] += change.item(index)
    return twin
