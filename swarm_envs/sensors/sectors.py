"""A ring of equal sectors fixed to a body: sector 0 is centred ahead, the rest go anticlockwise."""

import math
from collections.abc import Callable
from typing import Any

from swarm_envs.engine.handles import Handle
from swarm_envs.engine.lanes import Value, minimum, where

MAX_SECTORS = 64
NOTHING = 1e30
"""The squared distance of an empty sector."""


def check_sectors(sectors: int) -> None:
    """Refuse a ring that cannot be built."""
    if not (isinstance(sectors, int) and 1 <= sectors <= MAX_SECTORS):
        raise ValueError(f"a ring has from 1 to {MAX_SECTORS} sectors, not {sectors!r}")


def directions(sectors: int, shift: float) -> Callable[..., Any]:
    """`aim(robot, xs, ys)` gives the direction `shift` sectors from each sector's centre."""
    angles = [(k + shift) * math.tau / sectors for k in range(sectors)]
    # Rounding makes right angles exact, which lets the compiler drop and share terms.
    cosines = tuple(round(math.cos(angle), 12) for angle in angles)
    sines = tuple(round(math.sin(angle), 12) for angle in angles)

    def aim(robot: Handle, xs: Handle, ys: Handle) -> None:
        cos, sin = robot.cos, robot.sin
        for k in range(sectors):
            xs[k] = cos * cosines[k] - sin * sines[k]
            ys[k] = sin * cosines[k] + cos * sines[k]

    return aim


def sorter(sectors: int) -> Callable[..., Any]:
    """`note(nearest, xs, ys, dx, dy, square)` lowers the entry of the sector that holds (dx, dy).

    `xs` and `ys` are the directions of the sectors' clockwise edges, which belong to them.
    """
    half = sectors // 2

    def whole(nearest: Handle, xs: Handle, ys: Handle, dx: Value, dy: Value, square: Value) -> None:
        nearest[0] = minimum(nearest[0], square)

    def even(nearest: Handle, xs: Handle, ys: Handle, dx: Value, dy: Value, square: Value) -> None:
        # Opposite sectors share their two edges, so half of the tests will do.
        start = past = xs[0] * dy >= ys[0] * dx
        for k in range(half):
            beyond = xs[k + 1] * dy >= ys[k + 1] * dx if k + 1 < half else ~start
            nearest[k] = minimum(nearest[k], where(past & ~beyond, square, NOTHING))
            nearest[k + half] = minimum(nearest[k + half], where(beyond & ~past, square, NOTHING))
            past = beyond

    def odd(nearest: Handle, xs: Handle, ys: Handle, dx: Value, dy: Value, square: Value) -> None:
        dx = dx + 1e-20  # a target at the very centre must fall in some sector
        start = past = xs[0] * dy >= ys[0] * dx
        for k in range(sectors):
            beyond = xs[k + 1] * dy >= ys[k + 1] * dx if k + 1 < sectors else start
            nearest[k] = minimum(nearest[k], where(past & ~beyond, square, NOTHING))
            past = beyond

    return whole if sectors == 1 else odd if sectors % 2 else even
