"""A new task: keep to a warm spot that a robot feels only while it stands in it.

python examples/own_task.py
swarm-evo run WarmSpot-v0 --import examples/own_task.py --out runs/warm-spot
"""

import argparse
from typing import ClassVar

import evolution
from swarm_envs import OwnSensor, Proximity, WalledTask, check_task, register, uniform


def in_spot(task, world, robot):
    return (robot.x - world.spot_x) ** 2 + (robot.y - world.spot_y) ** 2 < task.spot_radius**2


@register("WarmSpot-v0")
class WarmSpot(WalledTask):
    """The return is the mean share of robots in the spot. A light can tell others where it is."""

    spot_radius: float = 0.6
    jump_chance: float = 0.002  # in each step

    world_state: ClassVar = {"spot_x": float, "spot_y": float, "warm": int}
    robot_state: ClassVar = {"light": int}
    info = ("warm",)

    def team(self):
        lights = Proximity("robots", sectors=4, range=3.0, only="light")
        return [self.swarm(lights, OwnSensor(self.warmth), signals=["light"])]

    def place(self, world, rng):
        super().place(world, rng)
        world.spot_x, world.spot_y = rng.uniform(-0.7, 0.7, 2) * world.half_side

    def warmth(self, world, robot, readings):
        readings[0] = in_spot(self, world, robot)

    def act(self, world, robot):
        robot.light = robot.action[2] > 0

    def score(self, world):
        if uniform(world) < self.jump_chance:
            world.spot_x = (1.4 * uniform(world) - 0.7) * world.half_side
            world.spot_y = (1.4 * uniform(world) - 0.7) * world.half_side
        world.warm = 0
        for robot in world.robots:
            world.warm += in_spot(self, world, robot)
        return world.warm / self.n_robots / self.max_cycles

    def draw(self, world, picture):
        picture.canvas.disc(world.spot_x, world.spot_y, self.spot_radius, "#d55e00", alpha=0.15)
        picture.highlight(world.robots.light)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--generations", type=int, default=40)
    parser.add_argument("--test-trials", type=int, default=20)
    budget = vars(parser.parse_args())
    check_task(WarmSpot)
    print(evolution.run("WarmSpot-v0", population=60, samples=8, **budget))
