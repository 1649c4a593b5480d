import numpy as np
import pytest

import evolution
from swarm_envs import check_task, parallel_env
from swarm_envs.baselines import Baseline

SWARMS = ["SwarmAggregation-v0", "SwarmForaging-v0", "SwarmFlocking-v0"]
COLLECTION = "AerialGroundCollection-v0"
WITH_A_DRONE = ["fix-tog", "fix-sep", "var-tog", "var-sep"]


@pytest.mark.parametrize("task", SWARMS)
@pytest.mark.parametrize("options", [{}, {"obstacles": [(1, 1, 0.3)], "sensor_noise": 0.1}])
def test_swarm_tasks_keep_the_invariants(task, options):
    check_task(task, **options)


@pytest.mark.filterwarnings("ignore:in random play")
@pytest.mark.parametrize("variant", [*WITH_A_DRONE, "ground-only"])
def test_item_collection_keeps_the_invariants(variant):
    check_task(COLLECTION, variant=variant)


@pytest.mark.filterwarnings("ignore:in random play")
@pytest.mark.parametrize("task", SWARMS)
@pytest.mark.parametrize(("count", "side"), [(1, 2), (1000, 12)])
def test_one_robot_works_and_so_do_a_thousand(task, count, side):
    check_task(task, n_robots=count, arena_size=side, steps=5, episodes=2)


def baseline_scores(task, trials, physics="compiled", **options):
    policy, table = Baseline(task, **options), {"id": task, **options}
    return evolution.evaluate(policy, task=table, trials=trials, physics=physics).scores


@pytest.mark.parametrize("variant", WITH_A_DRONE)
def test_the_scripted_team_collects_everything(variant):
    scores = baseline_scores(COLLECTION, 20, "pymunk", variant=variant)
    assert scores.mean() > 5
    assert (scores == 6).mean() >= 0.95


@pytest.mark.parametrize(
    ("task", "options", "least", "most"),
    [
        (SWARMS[0], {"arena_size": 4}, 100, 225),
        (SWARMS[1], {}, 10, np.inf),
        (SWARMS[2], {}, 0.6, 1),
        (COLLECTION, {"variant": "ground-only"}, 4, 6),
    ],
)
def test_the_other_baselines_score_well_and_within_bounds(task, options, least, most):
    scores = baseline_scores(task, 3, **options)
    assert scores.mean() > least
    assert scores.max() <= most


def test_a_baseline_forgets_the_last_episode():
    env, policy = parallel_env(COLLECTION, max_cycles=80), Baseline(COLLECTION)

    def last_poses():
        observations, _ = env.reset(seed=0)
        policy.reset()
        while env.agents:
            observations, *_ = env.step(policy(observations))
        return env.poses

    np.testing.assert_array_equal(last_poses(), last_poses())


@pytest.mark.parametrize(("preset", "least"), [("foraging", 1.5), ("flocking", 0.1)])
def test_the_presets_evolve_past_random(preset, least):
    result = evolution.run(preset, generations=10, population=40, test_trials=8, workers=1)
    assert result.score > max(least, 5 * result.log[0]["mean"])
