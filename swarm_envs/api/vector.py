"""The native Gymnasium vector environment."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from swarm_envs.api.arenas import Arenas, Seeds, masked
from swarm_envs.api.base import METADATA, TaskLike
from swarm_envs.api.ports import numbers


class SwarmVectorEnv(Arenas, VectorEnv[np.ndarray, np.ndarray, np.ndarray]):
    """Gives just what a `SyncVectorEnv` of `SwarmEnv`s on the same physics would."""

    metadata = METADATA | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(self, task: TaskLike, num_envs: int = 1, **options: Any) -> None:
        super().__init__(task, num_envs, **options)
        ports = self._episodes.ports
        self.single_observation_space = ports.observation_space
        self.single_action_space = ports.action_space
        self.observation_space = batch_space(ports.observation_space, self.num_envs)
        self.action_space = batch_space(ports.action_space, self.num_envs)

    @property  # type: ignore[misc]
    def np_random(self) -> tuple[np.random.Generator, ...]:  # type: ignore[override]
        """Each slot's generator, from which its unseeded resets draw."""
        return tuple(self._streams[slot] for slot in range(self.num_envs))

    def reset(
        self, *, seed: Seeds = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Reset every slot, or those of `options["reset_mask"]`. One seed s gives slot i s + i."""
        infos = self._reset_slots(seed, options)
        return self._stacked(self._episodes.observations()), infos

    def step(
        self, actions: Any
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        """Move every robot of every slot once."""
        self._check_ready()
        episodes = self._episodes
        shape = (self.num_envs, *episodes.ports.action_space.shape)
        flat = numbers(actions, shape, "the actions").reshape(self.num_envs, -1)
        rewards, ends, final = self._step_slots(flat)
        infos = masked(episodes.infos(), None)
        if final:
            last = np.empty(self.num_envs, object)
            last[final.mask] = np.fromiter(self._stacked(final.observations), object)
            infos["final_obs"], infos["_final_obs"] = last, final.mask
            infos["final_info"] = masked(final.infos, final.mask)
            infos["_final_info"] = final.mask.copy()
        return self._stacked(episodes.observations()), rewards, ends[0], ends[1], infos

    def close(self, **_: Any) -> None:
        """Remove the window, if there is one."""
        super().close()
        self.closed = True

    def _stacked(self, observations: np.ndarray) -> np.ndarray:
        return observations.reshape(-1, *self._episodes.ports.observation_space.shape)
