"""Which item each robot is touching."""

from dataclasses import dataclass
from typing import ClassVar

from swarm_envs.engine.handles import Handle
from swarm_envs.engine.lanes import spread, where
from swarm_envs.engine.program import Stage
from swarm_envs.engine.threads import mine
from swarm_envs.world import ITEM, Part, Site, State


@dataclass(frozen=True, kw_only=True)
class ItemTouch(Part):
    """Keeps `robot.touched_item`: the nearest present item's index, or −1 if it is too far.

    `distance` is between centres. Several robots can touch one item.
    """

    distance: float

    robot_state: ClassVar[State] = {"touched_item": int}

    def stage(self, site: Site) -> Stage:
        return site.stage(
            _touch,
            items=site.group("items").seen_as(ITEM),
            touched=site.robots.field("touched_item"),
            square=float(self.distance) ** 2,
        )


def _touch(me: Handle, world: Handle) -> None:
    robots, items, touched = me.robots, me.items, me.touched
    for i in mine(len(robots)):
        x, y, nearest, index = robots[i].x, robots[i].y, me.square, spread(-1)
        for j in range(len(items)):
            dx, dy = items[j].x - x, items[j].y - y
            square = dx * dx + dy * dy
            nearer = (square < nearest) & (items[j].present != 0)
            nearest, index = where(nearer, square, nearest), where(nearer, j, index)
        touched[i] = index
