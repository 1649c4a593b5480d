import numpy as np
import pytest

from swarm_envs.tasks.flocking import Flocking
from tests import naive
from tests.scenes import Scenes, both_physics, random_poses


@both_physics
def test_the_return_rewards_moving_forward_together(physics):
    def row(x=0.0, gap=0.3, headings=(0, 0, 0, 0)):
        return [(x, gap * (k - 1.5), heading) for k, heading in enumerate(headings)]

    poses = [row(), row(), row(gap=0.6), row(headings=(0, np.pi, 0, np.pi)), row(x=1.95)]
    scenes = Scenes(Flocking(n_robots=4, max_cycles=50), None, physics, poses)
    assert scenes["order"] == pytest.approx([1, 1, 1, 0, 1], abs=1e-5)
    scenes.step(np.reshape([1, 0.5, 1, 1, 1], (5, 1, 1)), steps=50)
    assert scenes["total_reward"] == pytest.approx([1, 0.5, 0.25, 0, 0], abs=0.01)


@pytest.mark.parametrize("count", [1, 15, 200])
def test_the_heading_sensor(count):
    poses = random_poses(np.random.default_rng(0), 4, count, 1.9)
    found = Scenes(Flocking(n_robots=count), poses=poses).observations[..., 8:]
    for scene, readings in zip(poses, found, strict=True):
        near = (naive.distances(scene, scene) <= 1) & ~np.eye(count, dtype=bool)
        headings = np.exp(1j * scene[:, 2])
        expected = near @ headings / np.maximum(near.sum(1), 1) / headings
        np.testing.assert_allclose(readings @ [1, 1j], expected, atol=1e-5)
