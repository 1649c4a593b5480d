"""What the adapters share: options, seeds, rendering and looking into episodes."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import logger
from gymnasium.spaces import Box

from swarm_envs.api import scenes
from swarm_envs.api.episodes import Episodes
from swarm_envs.api.ports import spaces_of
from swarm_envs.api.seeds import Streams
from swarm_envs.engine.records import View
from swarm_envs.errors import unknown
from swarm_envs.registry import TaskId, task_class
from swarm_envs.rendering.options import FPS, RENDER_MODES, RenderOptions
from swarm_envs.simulator import Physics, check_physics
from swarm_envs.task import Task
from swarm_envs.world import each_robot

if TYPE_CHECKING:
    from swarm_envs.rendering.viewer import Viewer
    from swarm_envs.rendering.window import Window

TaskLike = Task | type[Task] | str
METADATA: dict[str, Any] = {"render_modes": list(RENDER_MODES), "render_fps": FPS}


def make_task(task: TaskLike, options: Mapping[str, Any], others: Sequence[str] = ()) -> Task:
    """A task from its id, its class or an instance, with these options on top.

    `others` are the caller's own keywords, which a misspelt option may have meant.
    """
    if isinstance(task, str):
        task = task.definition if isinstance(task, TaskId) else task_class(task)
    if isinstance(task, Task):
        if not options:
            return task
        options = {**dict(task), **options}
        task = type(task)
    if not (isinstance(task, type) and issubclass(task, Task)):
        raise ValueError(f"expected a task's id, a subclass of Task or an instance, not {task!r}")
    for name in options:
        if name not in task.model_fields:
            raise ValueError(unknown("option", name, [*task.model_fields, *others]))
    return task.create(dict(options))


class Adapter:
    """The base of all interfaces. `options` are the task's, and those of `RenderOptions`."""

    def __init__(
        self,
        task: TaskLike,
        count: int,
        physics: str,
        options: dict[str, Any],
        also_known: Sequence[str] = (),
    ) -> None:
        drawing = {key: options.pop(key) for key in RenderOptions.model_fields if key in options}
        self._drawing = RenderOptions.create(drawing)
        made = make_task(task, options, ["physics", *RenderOptions.model_fields, *also_known])
        self._episodes = Episodes(made, count, check_physics(physics))
        self._streams = Streams(count)
        self._viewers: dict[int, Viewer] = {}
        self.render_mode: str | None = self._drawing.render_mode
        self.metadata = {**METADATA, "name": type(self.task).__name__}
        ports = self._episodes.ports
        self.possible_agents = list(ports.agents)
        self.observation_slices, self.action_slices = ports.observation_slices, ports.action_slices

    @property
    def task(self) -> Task:
        """The task, with all its options."""
        return self._episodes.task

    @property
    def physics(self) -> Physics:
        """Which physics moves the robots."""
        return self._episodes.physics

    @property
    def max_cycles(self) -> int:
        """The task's option. Setting it takes effect at once, in rewards that depend on it too."""
        return self.task.max_cycles

    @max_cycles.setter
    def max_cycles(self, steps: int) -> None:
        self._episodes.change_task(make_task(self.task, {"max_cycles": steps}))

    @cached_property
    def state_space(self) -> Box:
        """The space of one episode's `state()`."""
        return self._episodes.tables.state_space()

    @property
    def window(self) -> "Window | None":
        """The window of the "human" mode, once there is one. `closed` says if the user quit."""
        return self._viewers[0].window if self._viewers else None

    def close(self) -> None:
        """Remove the window, if there is one."""
        for viewer in self._viewers.values():
            viewer.close()
        self._viewers.clear()

    def _begin(
        self, slots: np.ndarray, seeds: Sequence[Any], options: Mapping[str, Any] | None = None
    ) -> None:
        """Reset some slots. A seed also restarts its slot's stream, from which None draws one."""
        numbers = slots.tolist()
        self._episodes.reset(slots, self._streams.choose(numbers, seeds), options)
        self._streams.restart(numbers, seeds)
        if self.render_mode:
            self._follow(numbers)

    def _advance(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if not self.render_mode:
            return self._episodes.step(actions)
        playing = np.flatnonzero(~self._episodes.idle).tolist()
        outcome = self._episodes.step(actions)
        self._follow(playing)
        return outcome

    def _follow(self, slots: list[int]) -> None:
        """Tell these slots' viewers of a new step. A window shows only the first slot."""
        for slot in slots:
            if slot == 0 or self.render_mode != "human":
                viewer, world = self._viewer(slot), self._episodes.world(slot)
                viewer.record(world)
                if self.render_mode == "human":
                    viewer.play(world, last=bool(self._episodes.idle[slot]))

    def _viewer(self, slot: int) -> "Viewer":
        if slot not in self._viewers:
            from swarm_envs.rendering.viewer import Viewer  # pygame is slow to import

            self._viewers[slot] = Viewer(self.task, self._drawing)
        return self._viewers[slot]

    def _frame(self, slot: int) -> np.ndarray | None:
        """What `render()` gives. A window needs no help: each reset and step shows itself."""
        self._episodes.check_begun("render()")
        if self.render_mode is None:
            logger.warn("render() needs render_mode='rgb_array' or 'human' at construction")
        if self.render_mode != "rgb_array":
            return None
        return self._viewer(slot).frame(self._episodes.world(slot))

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_viewers": {}}


class OneEpisode(Adapter):
    """The base of the interfaces that play one episode at a time."""

    def __init__(self, task: TaskLike, *, physics: str = "pymunk", **options: Any) -> None:
        super().__init__(task, 1, physics, options)

    @property
    def episode_seed(self) -> int | None:
        """The seed that replays this episode, also when `reset` was given none."""
        return self._episodes.seeds[0]

    @property
    def world(self) -> View:
        """The episode's fields, as the task's own code sees them. Valid until the next reset."""
        return self._episodes.world(0)

    @property
    def poses(self) -> np.ndarray:
        """A row (x, y, heading) for each agent."""
        return scenes.poses_of(self.world)

    @property
    def altitude(self) -> Any:
        """The flier's altitude; an array if there are several, and 0 if there is none."""
        return scenes.altitude_of(self.world, self._episodes.simulator)

    @property
    def items(self) -> np.ndarray:
        """A row (x, y) for each item that is still there."""
        return scenes.items_of(self.world)

    def state(self) -> np.ndarray:
        """A flat view of everything, for a central critic."""
        return self._episodes.state()[0]

    def render(self) -> Any:
        """A new (height, width, 3) picture in the "rgb_array" mode, and otherwise None."""
        return self._frame(0)

    def _play(self, actions: np.ndarray) -> tuple[np.ndarray, float, bool, bool]:
        """One step of actions (1, values): the flat observation, reward, terminated, truncated."""
        rewards, ends = self._advance(actions)
        return self._episodes.observations()[0], rewards.item(), ends.item(0), ends.item(1)


class ByAgent(Adapter):
    """The base of the interfaces that give each agent spaces of its own."""

    @cached_property
    def _agent_spaces(self) -> tuple[dict[str, Box], dict[str, Box]]:
        # Even robots of one kind have a space each, so that each can be seeded.
        made = (spaces_of(kind) for kind in each_robot(self.task.team()))
        observations, actions = zip(*made, strict=True)
        agents = self.possible_agents
        return dict(zip(agents, observations, strict=True)), dict(zip(agents, actions, strict=True))

    @property
    def observation_spaces(self) -> dict[str, Box]:
        """Every agent's observation space."""
        return self._agent_spaces[0]

    @property
    def action_spaces(self) -> dict[str, Box]:
        """Every agent's action space."""
        return self._agent_spaces[1]

    def observation_space(self, agent: str) -> Box:
        """One agent's observation space, the same object in every call."""
        return self.observation_spaces[self._known(agent)]

    def action_space(self, agent: str) -> Box:
        """One agent's action space, the same object in every call."""
        return self.action_spaces[self._known(agent)]

    def _known(self, agent: str) -> str:
        if agent not in self.action_slices:
            raise ValueError(unknown("agent", agent, self.possible_agents))
        return agent
