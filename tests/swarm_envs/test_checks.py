"""`check_task` names each way in which a task can be broken."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pytest

from swarm_envs import OwnSensor, Robots, StateSensor, WalledTask, Wheels, check_task, uniform
from swarm_envs.errors import TaskCodeError
from tests.scenes import Scenes


class Sound(WalledTask):
    n_robots: int = 5
    robot_state: ClassVar = {"charge": float}

    def score(self, world):
        return world.robots[0].x


class Unseeded(Sound):
    def place(self, world, rng):
        super().place(world, np.random.default_rng())


class AlwaysTheSame(Sound):
    def place(self, world, rng):
        super().place(world, np.random.default_rng(0))


class OverAtOnce(Sound):
    def score(self, world):
        world.terminated = world.robots[0].x > 0
        return 0.0


class StartsOutside(Sound):
    def place(self, world, rng):
        super().place(world, rng)
        world.robots[0].x = 3


class StartsInAHeap(Sound):
    def place(self, world, rng):
        world.robots.x, world.robots.y = rng.normal(0, 0.01, (2, 5))


class Blind(Sound):
    def team(self):
        wheels, sensors = Wheels(max_speed=0.1, wheel_base=0.1), [StateSensor("charge")]
        return [Robots("robot", count=5, radius=0.05, drive=wheels, sensors=sensors)]


@dataclass(frozen=True)
class Understated(StateSensor):
    bounds: ClassVar = [(0, 0.5)]


class BeyondItsBounds(Sound):
    def team(self):
        return [self.swarm(Understated("x"))]


class NoSuchBehaviour(Sound):
    behaviour = ("speed",)


class DrawingMoves(Sound):
    def draw(self, world, picture):
        world.robots.x *= 0.5


@pytest.mark.parametrize(
    ("task", "failed"),
    [
        (Unseeded, "determinism"),
        (AlwaysTheSame, "varied resets"),
        (OverAtOnce, "not finished at reset"),
        (StartsOutside, "containment"),
        (StartsInAHeap, "both physics"),
        (Blind, "observations alive"),
        (BeyondItsBounds, "observations within bounds: the robot sensor 'x'"),
        (NoSuchBehaviour, "rollout equals environment: `behaviour` names 'speed'"),
        (DrawingMoves, "rendering"),
    ],
)
def test_a_fault_is_named(task, failed):
    with pytest.raises(TaskCodeError, match=f"^{task.__name__} fails these checks:\n- {failed}"):
        check_task(task, steps=20, episodes=8)


def test_a_sound_task_passes_as_a_class_or_an_instance(recwarn):
    check_task(Sound, steps=20)
    check_task(Sound(arena_size=(1, 3)), steps=20, n_robots=9)
    assert not recwarn


def test_one_dead_sensor_is_a_warning():
    class Flat(Sound):
        def team(self):
            return [self.swarm(StateSensor("charge"))]

    with pytest.warns(UserWarning, match="never changed: 'charge'"):
        check_task(Flat, steps=20)


def test_an_exception_says_which_check_it_stopped():
    class Clumsy(Sound):
        def draw(self, world, picture):
            picture.highlight(world.robots.charg)

    with pytest.raises(AttributeError, match=r"(?s)did you mean 'charge'.*check of rendering"):
        check_task(Clumsy, steps=20)


class Dice(Sound):
    def team(self):
        return [self.swarm(OwnSensor(self.throw, size=3, low=0.1, high=0.9))]

    def throw(self, world, robot, readings):
        readings[0], readings[1] = uniform(robot), robot.index

    def act(self, world, robot):
        robot.charge = uniform(robot)


def test_own_sensors_are_clipped_and_each_robot_draws_from_its_own_stream():
    scenes, draws = Scenes(Dice(), range(20)), []
    for _ in range(50):
        scenes.step(0.0)
        draws.append(scenes["robots.charge"])
    assert len(np.unique(draws)) > 0.99 * np.size(draws)
    assert np.histogram(draws, 5, (0, 1))[0] == pytest.approx([1000] * 5, rel=0.1)
    expected = [[0.1, 0.1]] + [[0.9, 0.1]] * 4
    np.testing.assert_allclose(scenes.observations[0, :, 9:], expected, atol=1e-6)
    check_task(Dice, steps=20)
