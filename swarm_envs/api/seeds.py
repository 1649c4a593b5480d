"""Which episode a reset plays: that of its seed, or else one drawn from the last seed's stream."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from swarm_envs.randomness import check_seed


def draw_seed(generator: np.random.Generator) -> int:
    """The seed of an episode for which the caller gave none."""
    return int(generator.integers(2**63))


class Streams:
    """For each slot, the generator that a Gymnasium environment would have as `np_random`."""

    def __init__(self, count: int) -> None:
        # A seed stands in for its generator until that is needed, which halves a seeded reset.
        self._sources: list[int | np.random.Generator | None] = [None] * count

    def __getitem__(self, slot: int) -> np.random.Generator:
        generator = self._sources[slot] = np.random.default_rng(self._sources[slot])
        return generator

    def choose(self, slots: Sequence[int], given: Sequence[Any]) -> list[int]:
        """The episodes' seeds for these slots, where None is given for one to be drawn."""
        return [
            draw_seed(self[slot]) if seed is None else check_seed(seed)
            for slot, seed in zip(slots, given, strict=True)
        ]

    def restart(self, slots: Sequence[int], given: Sequence[Any]) -> None:
        """Once a reset has succeeded, start anew the streams of the slots that were given seeds."""
        for slot, seed in zip(slots, given, strict=True):
            if seed is not None:
                self._sources[slot] = int(seed)

    def __reduce__(self) -> tuple[Any, ...]:
        # Trainers make workers by copying, and copies of a generator would all play alike.
        return Streams, (len(self._sources),)
