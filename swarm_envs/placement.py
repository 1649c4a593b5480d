"""Helpers for a task's `place`."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from swarm_envs.engine.geometry import to_spine

_DENSEST = 0.45  # discs dropped at random jam at a cover of 0.547, and near it only very slowly
_PATIENCE = 20_000  # about how many points in a row may fail
_AROUND = [(i, j) for i in (-1, 0, 1) for j in (-1, 0, 1)]


def check_room(count: int, radius: float, side: float) -> None:
    """Refuse a swarm that `scatter` cannot be relied on to place."""
    free = side - 4 * radius
    room = max(1, int(_DENSEST * free**2 / (math.pi * radius**2))) if free >= 0 else 0
    if count > room:
        raise ValueError(
            f"{count} robots of radius {radius:g} m cannot fit in a {side:g} m arena, which has "
            f"room to place {room}; lower n_robots or raise arena_size"
        )


def scatter(
    world: Any,
    things: Any,
    rng: np.random.Generator,
    *,
    radius: float,
    allowed: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = None,
    clear_of: Iterable[Any] = (),
) -> None:
    """Place robots or items uniformly in a walled arena, clear of obstacles and of one another.

    Centres stay a diameter from the walls, and where `allowed(x, y)`, given arrays, is true.
    `clear_of` lists robots that have their places already.
    """
    taken = [(other.x, other.y, (other.radius + radius) * 1.0001) for other in clear_of]
    edge, apart, count = float(world.half_side) - 2 * radius, 2 * radius * 1.0001, len(things)
    placed: list[tuple[float, float]] = []
    cells: dict[tuple[int, int], list[tuple[float, float]]] = {}
    misses, batch = 0, 16
    while len(placed) < count:
        if misses > _PATIENCE or edge < 0:
            raise ValueError(
                f"only {len(placed)} of {count} bodies of radius {radius:g} m fit in the free part "
                f"of a {2 * world.half_side:g} m arena"
            )
        x, y = rng.uniform(-edge, edge, (max(count - len(placed), batch), 2)).T
        free = np.ones(len(x), bool) if allowed is None else np.array(allowed(x, y), bool)
        for obstacle in world.obstacles:
            free &= np.hypot(*to_spine(x, y, obstacle)) >= obstacle.radius + 2 * radius
        for other_x, other_y, least in taken:
            free &= np.hypot(x - other_x, y - other_y) >= least
        misses += batch
        if 4 * np.count_nonzero(free) < len(free):  # little room, so try more points at a time
            batch = 512
        for point in zip(x[free].tolist(), y[free].tolist(), strict=True):
            if len(placed) == count:
                break
            i, j = int(point[0] // apart), int(point[1] // apart)
            near = [other for di, dj in _AROUND for other in cells.get((i + di, j + dj), ())]
            if not near or all(math.dist(point, other) >= apart for other in near):
                cells.setdefault((i, j), []).append(point)
                placed.append(point)
                misses = 0
    things.x, things.y = np.reshape(placed, (count, 2)).T
