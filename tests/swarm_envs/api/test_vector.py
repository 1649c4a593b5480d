import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode

import swarm_envs
from swarm_envs.engine.lanes import LANES

AGGREGATION, COLLECTION = "SwarmAggregation-v0", "AerialGroundCollection-v0"


def assert_same(ours, theirs):
    assert data_equivalence(ours, theirs, exact=True), (ours, theirs)


def both(task_id, count, mode, **options):
    native = gymnasium.make_vec(task_id, count, autoreset_mode=mode, **options)
    extra = {"vector_kwargs": {"autoreset_mode": mode}, "disable_env_checker": True}
    return native, gymnasium.make_vec(task_id, count, "sync", **extra, **options)


def compare(native, sync, steps, interrupt=()):
    """Step both alike, with masked resets that put the slots out of time with one another."""
    rng, ended = np.random.default_rng(0), 0
    for step in range(steps):
        actions = rng.uniform(0, 1.2, native.action_space.shape).astype(np.float32)
        result = native.step(actions)
        assert_same(result, sync.step(actions))
        done = result[2] | result[3]
        ended += done.sum()
        mask = done & (native.autoreset_mode is AutoresetMode.DISABLED)
        if step in interrupt:
            mask = mask | (np.arange(len(mask)) % 3 == step % 3)
        if mask.any():
            seeds = [None if slot % 2 else step + slot for slot in range(len(mask))]
            assert_same(
                *(e.reset(seed=seeds, options={"reset_mask": mask}) for e in (native, sync))
            )
    assert ended >= native.num_envs


@pytest.mark.parametrize("mode", AutoresetMode)
def test_it_equals_sync_vector_env(task_id, physics, mode):
    crowded = {} if task_id == COLLECTION else {"arena_size": 1.5}
    options = {"physics": physics, "max_cycles": 12, "sensor_noise": 0.05, **crowded}
    native, sync = both(task_id, 3, mode, **options)
    assert native.metadata["autoreset_mode"] is mode
    assert native.observation_space == sync.observation_space
    assert native.action_space == sync.action_space
    assert_same(native.reset(seed=5), sync.reset(seed=5))
    compare(native, sync, 36, interrupt=(3, 7, 11))


def test_it_equals_sync_vector_env_across_packs():
    options = {"physics": "compiled", "max_cycles": 25, "arena_size": 1}
    native, sync = both(AGGREGATION, LANES + 2, AutoresetMode.NEXT_STEP, **options)
    assert_same(native.reset(seed=0), sync.reset(seed=0))
    compare(native, sync, 60, interrupt=(9, 19))
    assert_same(native.state(), np.stack(sync.call("state")))
    assert_same(native.poses, np.stack(sync.get_attr("poses")))


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("items", [1, 8])
def test_it_equals_sync_vector_env_when_scenes_terminate(mode, items, physics):
    native, sync = both(COLLECTION, 4, mode, physics=physics, max_cycles=9)
    scene = {"items": [(0.05, 0.34 + 0.001 * k) for k in range(items)]}
    assert_same(native.reset(seed=0, options=scene), sync.reset(seed=0, options=scene))
    compare(native, sync, 20)
    assert [len(found) for found in native.items] == [6] * 4


def test_it_renders_each_slot_as_a_single_environment_would():
    options = {"physics": "compiled", "render_mode": "rgb_array", "render_size": 96}
    native, sync = both(AGGREGATION, 2, AutoresetMode.SAME_STEP, max_cycles=15, **options)
    native.reset(seed=0), sync.reset(seed=0)
    compare(native, sync, 28)
    assert_same(native.render(), sync.render())


@pytest.mark.parametrize("task_id", [AGGREGATION, COLLECTION])
def test_worker_processes_play_the_same(task_id):
    native = gymnasium.make_vec(task_id, 2, physics="pymunk", max_cycles=4)
    workers = gymnasium.make_vec(f"swarm_envs:{task_id}", 2, "async", max_cycles=4)
    try:
        assert_same(native.reset(seed=0), workers.reset(seed=0))
        compare(native, workers, 10)
    finally:
        workers.close()


def test_defaults_and_unseeded_slots():
    envs = gymnasium.make_vec(AGGREGATION, 40)
    envs.reset()
    assert envs.physics == "compiled" and envs.autoreset_mode is AutoresetMode.NEXT_STEP
    clone = pickle.loads(pickle.dumps(envs))
    assert_same(clone.state(), envs.state())
    envs.reset(), clone.reset()
    assert len({*envs.episode_seeds, *clone.episode_seeds}) == 80


def test_misuse_is_explained_and_changes_nothing():
    envs = gymnasium.make_vec(AGGREGATION, 3, autoreset_mode="disabled", max_cycles=1)
    actions, some = np.ones((3, 15, 2)), {"reset_mask": np.array([True, False, True])}
    for early in (lambda: envs.step(actions), lambda: envs.reset(options=some)):
        with pytest.raises(ResetNeeded):
            early()
    envs.reset(seed=0)
    before, bad = envs.state(), actions.copy()
    bad[2, 4] = np.nan
    for mistake, message in [
        (lambda: envs.step(bad), "in slot 2, the action of robot_4 must be finite"),
        (lambda: envs.step(actions[0]), r"shape \(3, 15, 2\)"),
        (lambda: envs.reset(seed=[1, 2]), "each of 3 slots"),
        (lambda: envs.reset(seed=[1, 2, -3]), "seed must be"),
        (lambda: envs.reset(options={"reset_mask": [0, 2, 1]}), "3 booleans"),
        (lambda: gymnasium.make_vec(AGGREGATION, 0), "num_envs"),
        (lambda: gymnasium.make_vec(AGGREGATION, autoreset_mode="same"), "'same-step'"),
    ]:
        with pytest.raises(ValueError, match=message):
            mistake()
    assert_same(envs.state(), before)
    envs.step(actions), envs.reset(options=some)
    with pytest.raises(ResetNeeded, match="slot 1 has ended"):
        envs.step(actions)


@pytest.mark.parametrize("task_id", [AGGREGATION, COLLECTION])
def test_the_batch_is_the_vector_environment_agent_by_agent(task_id):
    options = {"autoreset_mode": "same-step", "max_cycles": 3, "sensor_noise": 0.1}
    batch = swarm_envs.batch_env(task_id, 5, **options)
    vector = gymnasium.make_vec(task_id, 5, **options)
    lone = swarm_envs.parallel_env(task_id, physics="compiled", max_cycles=3, sensor_noise=0.1)
    batch.reset(seed=1), vector.reset(seed=1), lone.reset(seed=5)
    rng = np.random.default_rng(0)
    for _ in range(3):
        actions = {a: rng.uniform(-1, 1, (5, *batch.action_space(a).shape)) for a in batch.agents}
        observations, rewards, _, truncated, infos = batch.step(actions)
        joined = np.hstack(list(actions.values())).reshape(vector.action_space.shape)
        expected = vector.step(joined)
        last = lone.step({agent: action[4] for agent, action in actions.items()})[0]
        assert_same(np.hstack(list(observations.values())), expected[0].reshape(5, -1))
        for agent in batch.agents:
            assert observations[agent][0] in batch.observation_space(agent)
            assert_same((rewards[agent], truncated[agent]), (expected[1], expected[3]))
    assert_same({agent: rows[4] for agent, rows in infos["final_obs"].items()}, last)
    assert_same(infos["final_state"][4], lone.state())
    assert batch.state().shape == (5, *batch.state_space.shape)
