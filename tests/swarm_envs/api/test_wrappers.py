import copy

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from mpe2 import simple_speaker_listener_v4
from pettingzoo.test import parallel_api_test, parallel_seed_test

import swarm_envs
from swarm_envs.api.wrappers import ParallelSensorNoise, SensorNoise


def test_wrapped_noise_is_the_built_in_noise(task_id):
    wrapped = ParallelSensorNoise(swarm_envs.parallel_env(task_id, max_cycles=5), 0.2)
    built_in = swarm_envs.parallel_env(task_id, max_cycles=5, sensor_noise=0.2)
    for seed in (3, None):
        np.testing.assert_equal(wrapped.reset(seed=seed), built_in.reset(seed=seed))
        actions = {a: np.ones(built_in.action_space(a).shape) for a in built_in.agents}
        while built_in.agents:
            np.testing.assert_equal(wrapped.step(actions), built_in.step(actions))


@pytest.mark.filterwarnings("ignore")
def test_other_peoples_environments_still_conform():
    check_env(SensorNoise(gymnasium.make("CartPole-v1")), skip_render_check=True)

    def make():
        return ParallelSensorNoise(simple_speaker_listener_v4.parallel_env())

    parallel_api_test(make(), num_cycles=30)
    parallel_seed_test(make, num_cycles=10)


def test_an_offset_lasts_the_episode_and_a_copy_keeps_it():
    env = SensorNoise(gymnasium.make("MountainCar-v0"), 0.05)
    offsets = []
    for seed in range(4):
        env.reset(seed=seed)
        errors = np.array([env.step(1)[0][0] - env.unwrapped.state[0] for _ in range(150)])
        assert 0.09 < np.ptp(errors) < 0.1001
        offsets.append(errors.mean())
    assert np.ptp(offsets) > 0.02 and np.abs(offsets).max() < 0.06
    assert np.array_equal(copy.deepcopy(env).step(1)[0], env.step(1)[0])


def test_it_refuses_what_it_cannot_disturb():
    with pytest.raises(ValueError, match="Box of floats"):
        SensorNoise(gymnasium.make("FrozenLake-v1"))
    with pytest.raises(ValueError, match="amplitude"):
        SensorNoise(gymnasium.make("CartPole-v1"), -1)
