"""Showing one of the test trials in a window, or recording it."""

import base64
import math
import warnings
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from evolution.algorithms.base import check_count
from evolution.evaluation.conditions import Conditions
from evolution.evaluation.controller import Controller
from evolution.evaluation.policies import Policy, episode, make_env
from evolution.evaluation.scores import subject_of_test
from evolution.files import StrPath
from swarm_envs.randomness import Purpose, trial_seeds
from swarm_envs.rendering.options import FPS

_VIDEO_FPS = 25  # a whole number of a GIF's centiseconds
_VIDEO_FRAMES = 300


@dataclass(frozen=True, repr=False)
class Episode:
    """What was shown. In a notebook, one that has a video plays it."""

    conditions: Conditions
    trial: int
    score: float
    steps: int
    video: Path | None

    def __repr__(self) -> str:
        saved = f"\nSaved as {self.video}" if self.video else ""
        outcome = f"Trial {self.trial} scored {self.score:.2f} in {self.steps:,} steps"
        return f"{self.conditions}\n{outcome}{saved}"

    def _repr_html_(self) -> str | None:
        if self.video is None:
            return None
        data = base64.b64encode(self.video.read_bytes()).decode()
        if self.video.suffix.lower() == ".gif":
            return f'<img src="data:image/gif;base64,{data}">'
        return f'<video controls loop src="data:video/mp4;base64,{data}"></video>'


def watch(
    controller: Controller | Policy | StrPath,
    /,
    *,
    video: StrPath | None = None,
    trial: int = 0,
    seed: int = 0,
    physics: str | None = None,
    every: int | None = None,
    size: int = 720,
    sensors: bool = False,
    **settings: Any,
) -> Episode:
    """Play one of the trials of `evaluate`, whose arguments these share, in a window.

    Args:
        video: A `.gif` or `.mp4` file to record to, in place of the window.
        every: Steps to a frame of the video; by default enough for 300 frames at most.
        size: The side of the picture, in pixels.
        sensors: Draw the sectors that sense something.
    """
    policy, conditions = subject_of_test(controller, physics, settings)
    episode_seed = trial_seeds(check_count("trial", trial, least=0) + 1, seed, Purpose.TEST)[-1]
    if isinstance(policy, Controller):
        policy = policy.under(conditions, episode_seed)
    if every is None:
        every = math.ceil(conditions.task.instance.max_cycles / _VIDEO_FRAMES)
    check_count("every", every, least=1)
    mode = "human" if video is None else "rgb_array"
    env = make_env(conditions.task, render_mode=mode, render_size=size, show_sensors=sensors)
    with closing(env):
        if video is None:
            rewards = _show(env, policy, episode_seed)
        else:
            rewards = _record(env, policy, episode_seed, video, every)
    return Episode(conditions, trial, sum(rewards), len(rewards), Path(video) if video else None)


def _show(env: Any, policy: Policy, seed: int) -> list[float]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Nothing will be shown")
        playing = episode(env, policy, seed)
    if not env.window.visible:
        raise OSError("there is no screen to show a window on; record with --video OUT.gif")
    rewards = []
    for reward in playing:
        rewards.append(reward)
        if env.window.closed:
            break
    for _ in range(FPS):  # a moment to see how it ended
        env.window.skip()
    return rewards


def _record(env: Any, policy: Policy, seed: int, path: StrPath, every: int) -> list[float]:
    from swarm_envs.rendering.video import write_video  # slow to import

    rewards: list[float] = []

    def frames() -> Iterator[np.ndarray]:
        playing = episode(env, policy, seed)
        yield env.render()
        for reward in playing:
            rewards.append(reward)
            if len(rewards) % every == 0 or not env.agents:
                yield env.render()

    write_video(path, frames(), _VIDEO_FPS)
    return rewards
