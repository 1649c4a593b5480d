import importlib
from functools import partial
from types import SimpleNamespace

import gymnasium
import pettingzoo
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo import test as conformance
from pettingzoo.utils import aec_to_parallel, parallel_to_aec

pytestmark = [
    pytest.mark.filterwarnings("error::UserWarning"),
    # PettingZoo says these of any team with unlike robots, and of a robot that senses nothing.
    pytest.mark.filterwarnings("ignore:Agents have different observation space sizes"),
    pytest.mark.filterwarnings("ignore:Observations are different shapes"),
    pytest.mark.filterwarnings("ignore:Agents have different action space sizes"),
    pytest.mark.filterwarnings("ignore:Observation numpy array is all zeros"),
]


def test_gymnasium_accepts_it(choice, physics):
    task_id, options = choice
    check_env(gymnasium.make(task_id, physics=physics, render_size=64, **options).unwrapped)


def test_pettingzoo_accepts_it(choice, physics):
    task_id, options = choice
    given = {"physics": physics, "max_cycles": 12, "render_size": 64, **options}
    env = partial(pettingzoo.make, "aec", task_id, **given)
    parallel_env = partial(pettingzoo.make, "parallel", task_id, **given)
    aec, parallel = env(), parallel_env()

    conformance.api_test(aec, num_cycles=15)
    conformance.bombardment_test(aec, cycles=5)
    conformance.state_test(aec, parallel)
    conformance.test_save_obs(aec)
    conformance.parallel_api_test(parallel, num_cycles=15)
    conformance.seed_test(env, num_cycles=30)
    conformance.parallel_seed_test(parallel_env, num_cycles=10)
    conformance.max_cycles_test(SimpleNamespace(env=env, parallel_env=parallel_env))
    conformance.render_test(env)


@pytest.mark.parametrize("name", ["aggregation", "item_collection", "foraging", "flocking"])
def test_each_module_has_both_styles_and_they_convert(name):
    module = importlib.import_module(f"swarm_envs.{name}_v0")
    assert type(module.raw_env().task).__module__.endswith(name)
    conformance.parallel_api_test(aec_to_parallel(module.env(max_cycles=5)), num_cycles=8)
    conformance.api_test(parallel_to_aec(module.parallel_env(max_cycles=5)), num_cycles=8)
