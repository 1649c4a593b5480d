"""Lists the pairs of a robot and a later robot, or an obstacle, that are near in any live lane.

A pair is one integer and the list is sorted, so a lane's contacts are solved in the same order
whatever other lanes add to it. Obstacles are numbered on from the last robot.
"""

from collections.abc import Callable

from swarm_envs.engine.geometry import to_spine
from swarm_envs.engine.handles import Handle
from swarm_envs.engine.lanes import Value, lane_bits, maximum, where
from swarm_envs.engine.neighbours import Search
from swarm_envs.engine.records import Kind, Span
from swarm_envs.world import CLEARANCE, POINT, Site

_FEW = 40
_SLACK = 1.001  # rounding must not leave out a pair that the solver would count


def ends_of(pair: int) -> tuple[int, int]:
    """The two numbers of a pair, the lower first."""
    return pair >> 15, pair & 0x7FFF


def both_low(one: Handle, other: Handle) -> Value:
    """Whether two robots are near enough to the ground to touch."""
    return maximum(one.altitude, other.altitude) < CLEARANCE


def pair_finder(
    site: Site, diameter: float, margin: float, fliers: bool
) -> tuple[Callable[..., int], int, dict[str, float | Span]]:
    """`find(me, world)`, which fills `me.pairs` and counts them; their most; and its values."""
    count, obstacles = site.robots.count, site.group("obstacles")
    distance = (diameter + margin) * _SLACK
    finder = site.search(site.robots.seen_as(POINT), distance, few=_FEW, later=True)
    capacity = count * (count - 1) // 2 + count * obstacles.count
    if count > 128:  # a disc has room for six neighbours, which is three pairs
        capacity = min(capacity, 5 * site.layout.lanes * count)
    values: dict[str, float | Span] = {
        "obstacles": obstacles,
        "margin": margin,
        "near_square": distance**2,
        "pairs": site.layout.add(Kind.INDEX, capacity + 1),
        **finder.values,
    }
    with_robots = _with_robots(finder, fliers, in_order=not finder.keeps_lists)
    find = _find(finder, with_robots, _with_obstacles if obstacles.count else _alone)
    return find, capacity, values


def _find(
    finder: Search, with_robots: Callable[..., int], with_obstacles: Callable[..., int]
) -> Callable[..., int]:
    prepare = finder.prepare

    def find(me: Handle, world: Handle) -> int:
        prepare(me, world)
        found = 0
        for a in range(len(me.robots)):
            found = with_obstacles(me, world, a, with_robots(me, world, a, found))
        return found

    return find


def _with_robots(finder: Search, fliers: bool, in_order: bool) -> Callable[..., int]:
    gather, candidate = finder.gather, finder.candidate

    def with_robots(me: Handle, world: Handle, a: int, found: int) -> int:
        robots, pairs, one = me.targets, me.pairs, me.robots[a]
        x, y, near_square = one.x, one.y, where(world.live != 0, me.near_square, -1.0)
        for c in gather(me, world, a):
            b = candidate(me, c)
            dx, dy = robots[b].x - x, robots[b].y - y
            near = dx * dx + dy * dy < near_square
            if fliers:
                near &= both_low(one, me.robots[b])
            if in_order:
                pairs[found] = (a << 15) + b
                found += lane_bits(near) != 0
            elif lane_bits(near):
                found = _insert(pairs, found, (a << 15) + b)
        return found

    return with_robots


def _insert(pairs: Handle, found: int, pair: int) -> int:
    """Add a pair that belongs near the end of the list."""
    place = found
    while place > 0 and pairs[place - 1] > pair:
        place -= 1
    if found == len(pairs) - 1:
        raise ValueError("too many robots and obstacles lie on top of one another")
    for later in range(found, place, -1):
        pairs[later] = pairs[later - 1]
    pairs[place] = pair
    return found + 1


def _with_obstacles(me: Handle, world: Handle, a: int, found: int) -> int:
    robot, live = me.robots[a], world.live != 0
    for k in range(len(me.obstacles)):
        dx, dy = to_spine(robot.x, robot.y, me.obstacles[k])
        near = (robot.radius + me.obstacles[k].radius + me.margin) * _SLACK
        if lane_bits((dx * dx + dy * dy < near * near) & live):
            found = _insert(me.pairs, found, (a << 15) + len(me.robots) + k)
    return found


def _alone(me: Handle, world: Handle, a: int, found: int) -> int:
    return found
