"""The sensor for the way that a robot's neighbours face."""

import math
from dataclasses import dataclass

from swarm_envs.engine.handles import Handle
from swarm_envs.engine.lanes import maximum, spread, where
from swarm_envs.engine.maths import clip
from swarm_envs.engine.program import Stage
from swarm_envs.world import ROBOT, Sensor, Site


@dataclass(frozen=True, kw_only=True)
class NeighbourHeading(Sensor):
    """The mean heading of the other robots in range, as a vector (ahead, left); 0 for none."""

    range: float

    def __post_init__(self) -> None:
        if not 0 < self.range < math.inf:
            raise ValueError(f"a sensor's range must be finite and above 0, not {self.range}")

    @property
    def bounds(self) -> list[tuple[float, float]]:
        return [(-1.0, 1.0)] * 2

    @property
    def label(self) -> str:
        return "headings"

    def stage(self, site: Site) -> Stage:
        return site.stage(
            _average,
            readings=site.rows,
            others=site.group("robots").seen_as(ROBOT),
            square=float(self.range) ** 2,
        )


def _average(me: Handle, world: Handle) -> None:
    robots, others, square = me.robots, me.others, me.square
    for i in range(len(robots)):
        robot, readings = robots[i], me.readings[i]
        # The loop meets the robot itself too, so the sums start without it.
        cos, sin, count = -robot.cos, -robot.sin, spread(-1.0)
        for other in others:
            dx, dy = other.x - robot.x, other.y - robot.y
            near = where(dx * dx + dy * dy <= square, 1.0, 0.0)
            cos, sin, count = cos + near * other.cos, sin + near * other.sin, count + near
        share = 1.0 / maximum(count, 1.0)
        readings[0] = clip((cos * robot.cos + sin * robot.sin) * share, -1.0, 1.0)
        readings[1] = clip((sin * robot.cos - cos * robot.sin) * share, -1.0, 1.0)
