"""Flocking: travel together, with no leader and no compass."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from pydantic import Field

from swarm_envs.clusters import Clusters
from swarm_envs.sensors import NeighbourHeading
from swarm_envs.task import WalledTask, World
from swarm_envs.world import STEP_SECONDS, Part, Robots, State

if TYPE_CHECKING:
    from swarm_envs.rendering.picture import Picture


class Flocking(WalledTask):
    """Robots that sense which way their neighbours face must move as one group, and turn at walls.

    A step earns (velocity of the swarm's centre · its mean heading)/`max_speed`, times the share
    of robots in the largest flock, over `max_cycles`. The return is 1 for a perfect flock.
    """

    max_speed: float = Field(0.1, gt=0, description="Top speed of a wheel, m/s")
    flock_distance: float = Field(
        0.5, gt=0, le=1e4, description="Robots whose centres are this near share a flock, metres"
    )
    heading_range: float = Field(1.0, ge=0.001, le=1e4, description="Of the heading sensor, metres")

    world_state: ClassVar[State] = dict.fromkeys(("centre_x", "centre_y", "order", "speed"), float)
    info = ("order", "largest_cluster")
    behaviour = ("order", "mean_cluster")

    def parts(self) -> Sequence[Part]:
        return [Clusters(distance=self.flock_distance)]

    def team(self) -> Sequence[Robots]:
        return [self.swarm(NeighbourHeading(range=self.heading_range))]

    def measure(self, world: World) -> None:
        x = y = cos = sin = 0.0
        for robot in world.robots:
            x, y, cos, sin = x + robot.x, y + robot.y, cos + robot.cos, sin + robot.sin
        share = 1 / self.n_robots
        x, y, cos, sin = x * share, y * share, cos * share, sin * share
        # The centre's real move, so that driving against a wall earns nothing.
        world.speed = ((x - world.centre_x) * cos + (y - world.centre_y) * sin) / STEP_SECONDS
        world.centre_x, world.centre_y, world.order = x, y, math.sqrt(cos * cos + sin * sin)

    def score(self, world: World) -> float:
        together = world.largest_cluster / self.n_robots
        return together * world.speed / self.max_speed / self.max_cycles

    def summarise(self, world: World, mean: Any) -> dict[str, np.ndarray]:
        return {"order": mean.order, "mean_cluster": mean.largest_cluster / self.n_robots}

    def draw(self, world: World, picture: "Picture") -> None:
        largest = world.largest_cluster
        picture.highlight((world.robots.cluster_size == largest) & (largest > 1))
        picture.note = f"largest flock {largest}, order {world.order:.2f}"
