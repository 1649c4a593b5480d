"""What scripts share. A direction is a complex number: real is ahead, imaginary to the left."""

import cmath
import math
from collections.abc import Callable, Sequence

Script = Callable[[list[float]], Sequence[float]]
"""One robot in one episode: from its observation to its action, which is then clipped."""


def split(observation: list[float], *sizes: int) -> list[list[float]]:
    """The readings of each sensor, and then whatever is left."""
    ends = [sum(sizes[:k]) for k in range(len(sizes) + 1)]
    return [observation[a:b] for a, b in zip(ends, [*ends[1:], None], strict=True)]


def pull(readings: Sequence[float]) -> complex:
    """The directions of a ring's sectors, weighted by their readings and added up."""
    step = math.tau / len(readings)
    return sum((cmath.rect(reading, k * step) for k, reading in enumerate(readings)), 0j)


def strongest(readings: Sequence[float]) -> complex:
    """The direction of the sector with the highest reading."""
    return cmath.rect(1, readings.index(max(readings)) * math.tau / len(readings))
