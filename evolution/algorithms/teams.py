"""What the generation loop asks of evaluation."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from deap import base

from evolution.individuals import Floats, Results, as_measures

Team = Mapping[str, Any]
"""An individual from each population, by name; None for a population that is frozen."""

Evaluate = Callable[[Sequence[Team], int], Results]
"""``evaluate(teams, generation)``: measures with a row for each team, averaged over its trials."""


@dataclass(frozen=True)
class MapEvaluator:
    """An `Evaluate` made from a function of one team, which is called through ``toolbox.map``.

    The function returns a fitness, as a number or DEAP's 1-tuple, or a dict of measures.
    """

    function: Callable[[Team], Any]
    toolbox: base.Toolbox = field(default_factory=base.Toolbox)

    def __call__(self, teams: Sequence[Team], generation: int) -> dict[str, Floats]:
        return as_measures(self.toolbox.map(self.function, teams), len(teams))
