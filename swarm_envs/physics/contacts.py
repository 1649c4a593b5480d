"""The compiled physics: frictionless discs, solved by projected Gauss-Seidel.

Every pair that could touch in this step gets a normal from the positions before the move, and may
not close along it further than touching, so nothing tunnels. Each pair's push is kept as the first
guess of the next step, which is what lets a few passes hold up a whole jam.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

from swarm_envs.engine.geometry import to_spine
from swarm_envs.engine.handles import Handle
from swarm_envs.engine.lanes import LANES, Value, lane_bits, maximum, minimum, spread, sqrt, where
from swarm_envs.engine.maths import clip
from swarm_envs.engine.neighbours import Search, search
from swarm_envs.engine.program import Stage
from swarm_envs.engine.records import Kind, struct
from swarm_envs.world import CLEARANCE, POINT, Robots, Site

PASSES = 3
_MOVE_PER_RADIUS = 0.2  # the longest move that one round of passes is trusted with
_FEW = 128
_APART = -1e9  # a least distance that never binds

_BODY = POINT.extended({"wall_x": Kind.FLOAT, "wall_y": Kind.FLOAT})
_CONTACT = struct("contact", nx=Kind.FLOAT, ny=Kind.FLOAT, least=Kind.FLOAT, push=Kind.FLOAT)


def substeps(team: Sequence[Robots]) -> int:
    """Into how many moves a step is split, so that fast robots overlap no more than slow ones."""
    movable = [kind for kind in team if not kind.immovable]
    ratio = max((kind.drive.reach / kind.radius for kind in movable), default=0.0)
    return max(1, math.ceil(ratio / _MOVE_PER_RADIUS - 1e-6))


def stage(site: Site, team: Sequence[Robots]) -> Stage:
    """The stage that moves every robot by its `dx`, `dy`, as far as contacts allow."""
    layout, count, obstacles = site.layout, site.robots.count, site.group("obstacles")
    mobility = [float(not kind.immovable) for kind in team for _ in range(kind.count)]
    moves = substeps(team) if sum(mobility) > 1 or site.walled else 1
    margin = 2 * max(kind.drive.reach for kind in team) / moves
    distance = 2 * max(kind.radius for kind in team) + margin
    finder = search(layout, site.robots.seen_as(POINT), distance, few=_FEW)
    pairs = count * (count - 1) // 2
    capacity = pairs if count <= _FEW else min(pairs, 4 * LANES * count)
    capacity += count * (obstacles.count if count <= _FEW else min(obstacles.count, LANES)) + 1
    plain = len(team) == 1 and all(mobility) and not obstacles.count and not team[0].drive.flies
    find, unpack = (
        (_all_pairs, _from_rounds) if count <= _FEW else (_near_pairs(finder), _from_rows)
    )
    return site.stage(
        _collide(find, unpack, plain, site.walled),
        obstacles=obstacles,
        mobility=layout.add_floats([*mobility, 0.0]),
        moves=moves,
        share=1 / moves,
        margin=margin,
        near_square=(distance * 1.001) ** 2,
        bodies=layout.add(_BODY, count + 1),  # the last stands in for every obstacle
        contacts=layout.add(_CONTACT, capacity),
        pairs=layout.add(Kind.INDEX, capacity + 1),
        old_pushes=layout.add(Kind.FLOAT, capacity + 1),
        old_pairs=layout.add(Kind.INDEX, capacity + 1),
        old_count=0,
        **finder.values,
    )


# A pair is one integer, and lists are sorted by it, so a lane's contacts are solved in the same
# order whatever other lanes add to the list. Obstacle k of robot a is -1 - (k << 15 | a).


def _all_pairs(me: Handle, world: Handle, found: int) -> int:
    """Pairs in rounds of equal a + b. Those of a round share no robot, so they overlap in the CPU."""
    robots, pairs, live, near_square = me.robots, me.pairs, world.live != 0, me.near_square
    count = len(robots)
    for total in range(1, 2 * count - 2):
        for a in range(max(0, total - count + 1), (total + 1) >> 1):
            dx, dy = robots[a].x - robots[total - a].x, robots[a].y - robots[total - a].y
            pairs[found] = total << 15 | a
            found += lane_bits((dx * dx + dy * dy < near_square) & live) != 0
    return found


def _from_rounds(pair: int) -> tuple[int, int]:
    return pair & 0x7FFF, (pair >> 15) - (pair & 0x7FFF)


def _append(me: Handle, found: int, pair: int) -> int:
    """Add a pair that belongs near the end of the list, unless it is there."""
    pairs, place = me.pairs, found
    while place > 0 and pairs[place - 1] > pair:
        place -= 1
    if place > 0 and pairs[place - 1] == pair:
        return found
    if found == len(me.contacts):
        raise ValueError("too many robots and obstacles lie on top of one another")
    for later in range(found, place, -1):
        pairs[later] = pairs[later - 1]
    pairs[place] = pair
    return found + 1


def _near_pairs(finder: Search) -> Callable[..., int]:
    prepare, gather, candidate, _ = finder

    def near_pairs(me: Handle, world: Handle, found: int) -> int:
        prepare(me, world)
        for a in range(len(me.robots)):
            for c in range(gather(me, world, me.robots[a])):
                if candidate(me, c) > a:
                    found = _append(me, found, a << 15 | candidate(me, c))
        return found

    return near_pairs


def _from_rows(pair: int) -> tuple[int, int]:
    return pair >> 15, pair & 0x7FFF


def _near_obstacles(me: Handle, world: Handle) -> int:
    found, live = 0, world.live != 0
    for k in range(len(me.obstacles) - 1, -1, -1):
        for a in range(len(me.robots) - 1, -1, -1):
            robot, obstacle = me.robots[a], me.obstacles[k]
            dx, dy = to_spine(robot.x, robot.y, obstacle)
            near = (robot.radius + obstacle.radius + me.margin) * 1.001
            if lane_bits((dx * dx + dy * dy < near * near) & live):
                found = _append(me, found, -1 - (k << 15 | a))
    return found


def _aim(contact: Handle, dx: Value, dy: Value, least: Value, margin: Value) -> Value:
    """Set a contact from the vector between the centres, and return where it may bind."""
    dx = dx + 1e-12  # robots on one spot still need a direction to part in
    distance = sqrt(dx * dx + dy * dy)
    scale = 1.0 / maximum(distance, 1e-20)
    contact.nx, contact.ny = dx * scale, dy * scale
    return distance < least + margin


def _part(a: Handle, b: Handle, contact: Handle, push_a: Value, push_b: Value) -> None:
    nx, ny = contact.nx, contact.ny
    a.x, a.y, b.x, b.y = a.x + push_a * nx, a.y + push_a * ny, b.x - push_b * nx, b.y - push_b * ny


def _keep_inside(me: Handle, world: Handle) -> None:
    """A wall's push is remembered, so that it can be taken back when the load behind it eases."""
    robots, bodies, half_side = me.robots, me.bodies, world.half_side
    for i in range(len(robots)):
        body, edge = bodies[i], half_side - robots[i].radius
        x, y = body.x - body.wall_x, body.y - body.wall_y
        held_x, held_y = clip(x, -edge, edge), clip(y, -edge, edge)
        body.x, body.y, body.wall_x, body.wall_y = held_x, held_y, held_x - x, held_y - y


def _collide(find: Callable[..., int], unpack: Any, plain: bool, walled: bool) -> Any:
    """`plain` is the common case of like robots on the ground, with no obstacles."""

    def ends(me: Handle, pair: int) -> tuple[int, int]:
        if not plain and pair < 0:
            return (-1 - pair) & 0x7FFF, len(me.robots)
        return unpack(pair)

    def shares(me: Handle, a: int, b: int) -> tuple[Value, Value]:
        if plain:
            return spread(0.5), spread(0.5)
        share = 1.0 / maximum(me.mobility[a] + me.mobility[b], 1.0)
        return me.mobility[a] * share, me.mobility[b] * share

    def touch(me: Handle, contact: Handle, pair: int, robots: Handle, margin: Value) -> Value:
        a, b = ends(me, pair)
        one = robots[a]
        if not plain and pair < 0:
            obstacle = me.obstacles[(-1 - pair) >> 15]
            dx, dy = to_spine(one.x, one.y, obstacle)
            least = one.radius + obstacle.radius
            near = _aim(contact, -dx, -dy, least, margin) & (one.altitude < CLEARANCE)
            least += contact.nx * (one.x + dx) + contact.ny * (one.y + dy)
        else:
            other = robots[b]
            least = one.radius + other.radius
            near = _aim(contact, one.x - other.x, one.y - other.y, least, margin)
            if not plain:
                near &= maximum(one.altitude, other.altitude) < CLEARANCE
        contact.least = where(near, least, _APART)
        return near

    def warm_up(me: Handle, world: Handle, count: int, move: int) -> None:
        robots, bodies, contacts, pairs = me.robots, me.bodies, me.contacts, me.pairs
        old_pairs, old_pushes, old, margin = me.old_pairs, me.old_pushes, 0, me.margin
        old_pairs[me.old_count] = 0x7FFFFFFF
        # No jam pushes harder than all its robots together, and a new episode inherits nothing.
        most = where(world.step + move > 0, margin * len(robots), 0.0)
        for c in range(count):
            pair, contact = pairs[c], contacts[c]
            while old_pairs[old] < pair:
                old += 1
            near = touch(me, contact, pair, robots, margin)
            push = where(near & (old_pairs[old] == pair), minimum(old_pushes[old], most), 0.0)
            contact.push = push
            a, b = ends(me, pair)
            share_a, share_b = shares(me, a, b)
            _part(bodies[a], bodies[b], contact, push * share_a, push * share_b)

    def relax(me: Handle, count: int) -> None:
        bodies, contacts, pairs = me.bodies, me.contacts, me.pairs
        for c in range(count):
            a, b = ends(me, pairs[c])
            one, other, contact = bodies[a], bodies[b], contacts[c]
            overlap = (
                contact.least - contact.nx * (one.x - other.x) - contact.ny * (one.y - other.y)
            )
            change = maximum(overlap, -contact.push)
            contact.push += change
            share_a, share_b = shares(me, a, b)
            _part(one, other, contact, change * share_a, change * share_b)

    def collide(me: Handle, world: Handle) -> None:
        robots, bodies, share = me.robots, me.bodies, me.share
        for move in range(me.moves):
            for i in range(len(robots)):
                robot, body = robots[i], bodies[i]
                body.x, body.y = robot.x + share * robot.dx, robot.y + share * robot.dy
                body.wall_x = body.wall_y = 0.0
            count = find(me, world, 0 if plain else _near_obstacles(me, world))
            warm_up(me, world, count, move)
            for done in range(PASSES + 1):
                if walled:
                    _keep_inside(me, world)
                if done < PASSES:
                    relax(me, count)
            contacts, pairs, old_pairs, old_pushes = (
                me.contacts,
                me.pairs,
                me.old_pairs,
                me.old_pushes,
            )
            for c in range(count):
                old_pairs[c], old_pushes[c] = pairs[c], contacts[c].push
            me.old_count = count
            for i in range(len(robots)):
                robots[i].x, robots[i].y = bodies[i].x, bodies[i].y

    return collide
