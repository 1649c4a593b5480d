"""Distances to capsules: segments with a radius, of which a disc is the shortest."""

from swarm_envs.engine.handles import Handle
from swarm_envs.engine.lanes import Value, maximum, minimum, sqrt, where
from swarm_envs.engine.maths import clip

MISS = 1e15


def to_spine(x: Value, y: Value, capsule: Handle) -> tuple[Value, Value]:
    """The vector from a point to the nearest point of the capsule's segment."""
    ex, ey = capsule.x2 - capsule.x1, capsule.y2 - capsule.y1
    dx, dy = capsule.x1 - x, capsule.y1 - y
    along = clip(-(dx * ex + dy * ey) / maximum(ex * ex + ey * ey, 1e-20), 0.0, 1.0)
    return dx + along * ex, dy + along * ey


def _ray_to_disc(ux: Value, uy: Value, cx: Value, cy: Value, radius: Value) -> Value:
    ahead, aside = cx * ux + cy * uy, cx * uy - cy * ux
    depth = radius * radius - aside * aside
    return where((depth > 0.0) & (ahead > 0.0), ahead - sqrt(maximum(depth, 0.0)), MISS)


def ray_to_capsule(x: Value, y: Value, ux: Value, uy: Value, capsule: Handle) -> Value:
    """How far a ray from (x, y) along the unit vector u goes to meet the capsule, or `MISS`."""
    ax, ay = capsule.x1 - x, capsule.y1 - y
    ex, ey = capsule.x2 - capsule.x1, capsule.y2 - capsule.y1
    length = maximum(sqrt(ex * ex + ey * ey), 1e-10)
    tx, ty = ex / length, ey / length
    offset = ax * ty - ay * tx
    closing = where(offset < 0.0, uy * tx - ux * ty, ux * ty - uy * tx)
    flank = (abs(offset) - capsule.radius) / maximum(closing, 1e-10)
    along = (flank * ux - ax) * tx + (flank * uy - ay) * ty
    hit = (closing > 1e-10) & (flank >= 0.0) & (along >= 0.0) & (along <= length)
    ends = minimum(
        _ray_to_disc(ux, uy, ax, ay, capsule.radius),
        _ray_to_disc(ux, uy, ax + ex, ay + ey, capsule.radius),
    )
    return maximum(minimum(ends, where(hit, flank, MISS)), 0.0)
