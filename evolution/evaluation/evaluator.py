"""Compiled evaluation: teams of networks and seeds in, arrays out."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from evolution.algorithms.base import check_count
from evolution.algorithms.teams import Team as Individuals
from evolution.evaluation.conditions import Conditions
from swarm_envs.policy import Network
from swarm_envs.rollout import Results, Team, rollout
from swarm_envs.simulator import Simulator

MAX_EPISODES = 1_000_000
"""In one batch, such as a generation."""
MAX_WORKERS = 1024


class Evaluator:
    """Plays every compiled episode of evolution and of tests, and counts their `steps`."""

    def __init__(self, conditions: Conditions, workers: int | None = None) -> None:
        if workers is not None and check_count("workers", workers, least=1) > MAX_WORKERS:
            raise ValueError(f"workers can be at most {MAX_WORKERS:,}, not {workers:,}")
        self.conditions, self.workers = conditions, workers
        self.simulator = Simulator(conditions.task.instance)
        self.steps = 0

    def play(
        self,
        teams: Sequence[Team],
        seeds: Sequence[int],
        progress: Callable[[int], object] | None = None,
    ) -> Results:
        """Arrays (teams, seeds): "fitness", "steps" and the task's own measures."""
        check_episodes(len(teams) * len(seeds))
        results = rollout(
            self.simulator,
            teams,
            seeds,
            physics=self.conditions.task.physics,
            variation=self.conditions.gv,
            workers=self.workers,
            progress=progress,
        )
        self.steps += int(results["steps"].sum())
        return results

    def means(self, teams: Sequence[Team], seeds: Sequence[int]) -> Results:
        """Each team's mean of each measure."""
        return {name: values.mean(axis=1) for name, values in self.play(teams, seeds).items()}


def check_episodes(count: int) -> None:
    if count > MAX_EPISODES:
        raise ValueError(
            f"{count:,} episodes at once are more than the limit of {MAX_EPISODES:,}; "
            "use fewer genomes or samples"
        )


def as_networks(
    teams: Sequence[Individuals], decoders: Mapping[str, Callable[[Any], Network]]
) -> list[Team]:
    """Teams of individuals as teams of networks. One who is in many teams is decoded once."""
    networks: dict[str, dict[int, Network]] = {}
    for name, decode in decoders.items():
        distinct = {id(team[name]): team[name] for team in teams if team[name] is not None}
        networks[name] = {key: decode(individual) for key, individual in distinct.items()}
    return [{name: networks[name].get(id(team[name])) for name in decoders} for team in teams]
