"""Shapes as signed distances in pixels, which are negative inside."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]
Shape = Callable[[Floats, Floats], Floats]
"""Pixels right of and above a centre -> distance to the outline."""


def turned(angle: float, u: Floats, v: Floats) -> tuple[Floats, Floats]:
    """Distances along a direction and to its left."""
    cos, sin = math.cos(angle), math.sin(angle)
    return u * cos + v * sin, v * cos - u * sin


def disc(radius: float, u: Floats, v: Floats) -> Floats:
    """A disc about the centre."""
    return np.sqrt(u * u + v * v) - float(radius)  # np.hypot is several times slower


def bar(start: float, end: float, radius: float, angle: float, u: Floats, v: Floats) -> Floats:
    """A round-ended bar from `start` to `end` along a direction."""
    along, aside = turned(angle, u, v)
    return disc(radius, along - np.minimum(np.maximum(along, start), end), aside)


def sector(radius: float, start: float, span: float, u: Floats, v: Floats) -> Floats:
    """A slice of a disc, from the angle `start` anticlockwise through `span`."""
    if span >= math.tau:
        return disc(radius, u, v)
    before = u * math.sin(start) - v * math.cos(start)
    beyond = v * math.cos(start + span) - u * math.sin(start + span)
    sides = np.maximum(before, beyond) if span <= math.pi else np.minimum(before, beyond)
    return np.maximum(disc(radius, u, v), sides)
