"""Finds which targets may lie near a robot: all of them when they are few, else through a grid.

A search may name too many targets, and one twice, but never misses one in a live lane.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from swarm_envs.engine.handles import Handle, narrow
from swarm_envs.engine.lanes import LANES
from swarm_envs.engine.records import Kind, Layout, Span


class Search(NamedTuple):
    """Three functions for a stage to call, and the values that they need in its `me`.

    `prepare(me, world)` once the targets have moved, `gather(me, world, robot)` for the number of
    a robot's candidates, and `candidate(me, k)` for the index of each in `me.targets`.
    """

    prepare: Callable[..., Any]
    gather: Callable[..., Any]
    candidate: Callable[..., Any]
    values: dict[str, float | Span]


def _nothing(me: Handle, world: Handle) -> None:
    pass


def _count_all(me: Handle, world: Handle, robot: Handle) -> int:
    return len(me.targets)


def _itself(me: Handle, k: int) -> int:
    return k


def _bucket(me: Handle, point: Handle) -> int:
    """The grid wraps round, so it needs no bounds; far cells that share a bucket are sifted."""
    column = math.floor(point.x * me.per_cell)
    row = math.floor(point.y * me.per_cell)
    return (column + row * me.grid_width) & (me.buckets - 1)


def _fill_grid(me: Handle, world: Handle) -> None:
    """A counting sort of each lane's targets by bucket."""
    count, buckets, starts, members = len(me.targets), me.buckets, me.starts, me.members
    for lane in range(LANES):
        if narrow(world, lane).live:
            base = lane * (buckets + 1)
            for bucket in range(buckets + 1):
                starts[base + bucket] = 0
            for j in range(count):
                me.found[j] = _bucket(narrow(me, lane), narrow(me.targets[j], lane))
                starts[base + me.found[j]] += 1
            end = lane * count
            for bucket in range(buckets + 1):
                end += starts[base + bucket]
                starts[base + bucket] = end
            for j in range(count):
                starts[base + me.found[j]] -= 1
                members[starts[base + me.found[j]]] = j


def _gather_from_grid(me: Handle, world: Handle, robot: Handle) -> int:
    found, count, buckets = me.found, 0, me.buckets
    for lane in range(LANES):
        if narrow(world, lane).live:
            own, mine, base = narrow(robot, lane), narrow(me, lane), lane * (buckets + 1)
            centre = _bucket(mine, own)
            for row in range(-1, 2):
                for column in range(-1, 2):
                    bucket = base + ((centre + row * me.grid_width + column) & (buckets - 1))
                    for slot in range(me.starts[bucket], me.starts[bucket + 1]):
                        other = narrow(me.targets[me.members[slot]], lane)
                        dx, dy = other.x - own.x, other.y - own.y
                        found[count] = me.members[slot]
                        count += dx * dx + dy * dy <= mine.search_square
    return count


def _found(me: Handle, k: int) -> int:
    return me.found[k]


def search(layout: Layout, targets: Span, distance: float, *, few: int) -> Search:
    """A search for targets within `distance`, which tries them all if they are at most `few`."""
    if targets.count <= few or math.isinf(distance):
        return Search(_nothing, _count_all, _itself, {"targets": targets})
    buckets = 1 << (2 * targets.count).bit_length()
    distance *= 1.01  # rounding must not lose a target on the edge
    values: dict[str, float | Span] = {
        "targets": targets,
        "search_square": distance**2,
        "per_cell": 1 / distance,
        "buckets": buckets,
        "grid_width": math.isqrt(buckets) | 1,
        "starts": layout.add(Kind.INDEX, LANES * (buckets + 1)),
        "members": layout.add(Kind.INDEX, LANES * targets.count),
        "found": layout.add(Kind.INDEX, LANES * targets.count + 1),
    }
    return Search(_fill_grid, _gather_from_grid, _found, values)
