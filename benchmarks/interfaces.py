"""The environments, stepped from Python as their users step them."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import gymnasium
import numpy as np

import swarm_envs
from benchmarks.evolved import champion
from benchmarks.timing import Figures, rate

SEED = 0  # in aggregation the smaller arena, which has more contacts
PHYSICS = ("pymunk", "compiled")


def _episode(task: str, options: dict[str, Any], run: str | None) -> list[np.ndarray]:
    """The actions of a run's champion, or else random ones, so that no policy need be timed."""
    env = gymnasium.make(task, **options)
    env.action_space.seed(SEED)
    policy = champion(run, {}) if run else lambda _: env.action_space.sample()
    (observation, _), actions, ends = env.reset(seed=SEED), [], [False]
    while not any(ends):
        actions.append(policy(observation))
        observation, _, *ends, _ = env.step(actions[-1])
    return actions


def _by_agent(env: Any, actions: list[np.ndarray]) -> list[dict[str, np.ndarray]]:
    slices = env.action_slices.items()
    return [{agent: action.ravel()[own] for agent, own in slices} for action in actions]


def _replay(env: Any, actions: Sequence[Any], seed: Any = SEED) -> Callable[[], int]:
    def work() -> int:
        env.reset(seed=seed)
        for action in actions:
            env.step(action)
        return len(actions)

    return work


def _replay_in_turns(env: Any, actions: Sequence[dict[str, np.ndarray]]) -> Callable[[], int]:
    def work() -> int:
        env.reset(seed=SEED)
        turns = itertools.chain.from_iterable(step.values() for step in actions)
        for _ in env.agent_iter():
            _, _, terminated, truncated, _ = env.last()
            env.step(None if terminated or truncated else next(turns))
        return len(actions)

    return work


def single(task: str, options: dict[str, Any], run: str | None, repeats: int) -> Figures:
    """Steps a second over one episode and its reset, through each API on each physics."""
    figures = {}
    for physics in PHYSICS:
        chosen = {**options, "physics": physics}
        actions = _episode(task, chosen, run)
        parallel = swarm_envs.parallel_env(task, **chosen)
        by_agent = _by_agent(parallel, actions)
        works = {
            "Gymnasium": _replay(gymnasium.make(task, **chosen), actions),
            "Parallel": _replay(parallel, by_agent),
            "AEC": _replay_in_turns(swarm_envs.aec_env(task, **chosen), by_agent),
        }
        for api, work in works.items():  # recording the episode has loaded their kernels
            figures[f"{api}, {physics}"] = rate(work, repeats, warm_up=False)
    return figures


def vector(
    task: str, options: dict[str, Any], run: str | None, sizes: Sequence[int], repeats: int
) -> Figures:
    """Arena-steps a second over one episode and its reset. With `run`, all replay its champion."""
    figures = {}
    for size in sizes:
        envs = gymnasium.make_vec(task, num_envs=size, **options)
        if run:
            episode = _episode(task, {**options, "physics": "compiled"}, run)
            actions = [np.broadcast_to(action, envs.action_space.shape) for action in episode]
            seed: int | list[int] = [SEED] * size
        else:
            envs.action_space.seed(SEED)
            drawn = [envs.action_space.sample() for _ in range(32)]
            actions, seed = list(itertools.islice(itertools.cycle(drawn), envs.max_cycles)), SEED
        _replay(envs, actions[:2], seed)()
        speed = rate(_replay(envs, actions, seed), repeats, warm_up=False)
        figures[f"{size:,} arenas"] = size * speed
    return figures


def frames(task: str, options: dict[str, Any], run: str, repeats: int) -> float:
    """Pictures a second, with the steps between them, once the trails have grown."""
    chosen = {**options, "physics": "compiled"}
    episode = _episode(task, chosen, run)
    env = gymnasium.make(task, render_mode="rgb_array", **chosen)
    count = min(20, len(episode) // (repeats + 1))
    skipped = len(episode) - count * (repeats + 1)
    _replay(env, episode[:skipped])()
    rest = iter(episode[skipped:])

    def work() -> int:
        for action in itertools.islice(rest, count):
            env.step(action)
            env.render()
        return count

    return rate(work, repeats)
