"""Runs a task's own scalar code as stages, for one live episode after another."""

from collections.abc import Callable
from numbers import Integral, Real
from typing import Any

from swarm_envs.engine.handles import Handle, narrow
from swarm_envs.engine.lanes import LANES
from swarm_envs.engine.program import Stage
from swarm_envs.engine.records import Span, Struct
from swarm_envs.task import Task
from swarm_envs.world import Site


def _numbers(task: Task) -> dict[str, float]:
    """The options, properties and class constants that compiled code can read from `self`."""
    own = [cls for cls in type(task).__mro__ if issubclass(cls, Task)]
    names = [*type(task).model_fields, *(name for cls in own for name in vars(cls))]
    values = {name: getattr(task, name) for name in names if not name.startswith(("_", "model_"))}
    return {
        name: int(value) if isinstance(value, Integral) else float(value)
        for name, value in values.items()
        if isinstance(value, Real) and (abs(value) < 2**31 or not isinstance(value, Integral))
    }


def stage(task: Task, world: Struct, function: Callable[..., None], **spans: Span) -> Stage:
    """A stage whose `me` can stand in for the task's `self`."""
    return Stage(function, {**_numbers(task), **spans}, world, "self (numbers only)")


def _own(task: Task, name: str) -> Any:
    method = getattr(type(task), name)
    return None if method is getattr(Task, name) else method


def act(task: Task, site: Site) -> list[Stage]:
    """The stage of the task's `act`, if it has one."""
    hook = _own(task, "act")

    def act_all(me: Handle, world: Handle) -> None:
        for lane in range(LANES):
            episode = narrow(world, lane)
            if episode.live:
                for robot in episode.robots:
                    hook(narrow(me, lane), episode, robot)

    return [site.hook(act_all)] if hook else []


def measure(task: Task, site: Site) -> list[Stage]:
    """The stage of the task's `measure`, if it has one."""
    hook = _own(task, "measure")

    def measure_all(me: Handle, world: Handle) -> None:
        for lane in range(LANES):
            if narrow(world, lane).live:
                hook(narrow(me, lane), narrow(world, lane))

    return [site.hook(measure_all)] if hook else []


def score(task: Task, site: Site) -> Stage:
    """The stage that counts the step and adds up the task's `score`."""
    hook = _own(task, "score")

    def score_all(me: Handle, world: Handle) -> None:
        for lane in range(LANES):
            episode = narrow(world, lane)
            if episode.live:
                episode.step += 1
                reward = hook(narrow(me, lane), episode)
                if reward is None:
                    raise TypeError("the task's score() must return the step's reward")
                if not abs(reward) < 1e30:
                    raise ValueError("the task's score() returned NaN or infinity")
                episode.reward = reward
                episode.total_reward += reward

    return site.hook(score_all)
