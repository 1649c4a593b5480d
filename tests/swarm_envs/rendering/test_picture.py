import gymnasium
import numpy as np
import pytest
from PIL import ImageColor

from swarm_envs.api.single import SwarmEnv
from swarm_envs.rendering import palette
from swarm_envs.rendering.picture import Picture
from swarm_envs.rendering.quiet import pygame
from swarm_envs.tasks.aggregation import Aggregation

AGGREGATION, COLLECTION = "SwarmAggregation-v0", "AerialGroundCollection-v0"
SCENE = {"poses": [(-1, 1, 0), (-0.8, 1, 0), (1, -1, 0)]}
FORWARD = np.ones((3, 2))


def trio(task=AGGREGATION, render_mode="rgb_array", **options):
    env = SwarmEnv(task, n_robots=3, arena_size=4, render_mode=render_mode, **options)
    env.reset(seed=0, options=SCENE)
    return env


def shows(env, x, y, colour):
    column, row = Picture(env.task, env.world).canvas.to_pixels(x, y)
    return tuple(env.render()[int(row), int(column)]) == ImageColor.getrgb(colour)


def test_robots_obstacles_and_the_largest_cluster_are_where_they_should_be():
    env = trio(obstacles=[(0.7, 0.7, 0.2), (-1, -1.2, 0, -1.2, 0.05)])
    assert shows(env, -1.02, 1, palette.HIGHLIGHT) and shows(env, -0.82, 1, palette.HIGHLIGHT)
    assert shows(env, 0.98, -1, palette.ROBOT)
    assert shows(env, 0.7, 0.7, palette.WALL) and shows(env, -0.3, -1.2, palette.WALL)
    assert shows(env, 2.01, 0.2, palette.WALL) and shows(env, 0.2, 0.2, palette.FLOOR)


def test_the_last_frame_shows_the_final_state():
    env = trio(max_cycles=1, max_speed=2.0, show_trails=False)
    assert env.step(FORWARD)[3]
    assert shows(env, 1.18, -1, palette.ROBOT) and not shows(env, 0.98, -1, palette.ROBOT)


def test_a_collected_item_disappears():
    env = SwarmEnv(COLLECTION, variant="ground-only", render_mode="rgb_array", max_step=0.3)
    env.reset(options={"poses": [(1, 2.4, 0)], "items": [(1.3, 2.4), (4.2, 2.4)]})
    assert shows(env, 1.3, 2.4, palette.ITEM)
    env.step([1, 0]), env.step([1, 0])
    assert not shows(env, 1.3, 2.4, palette.ITEM) and shows(env, 4.2, 2.4, palette.ITEM)


def test_a_task_chooses_colours():
    class Painted(Aggregation):
        def draw(self, world, picture):
            picture.robot_colours = "black"
            picture.highlight([0, 1, 0])
            picture.robot_colours[2] = "mediumspringgreen"

    env = trio(Painted)
    assert shows(env, -1.02, 1, "black") and shows(env, -0.82, 1, palette.HIGHLIGHT)
    assert shows(env, 0.98, -1, "mediumspringgreen")


def test_a_cone_reaches_as_far_as_what_it_senses():
    env = trio(show_sensors=True, wall_range=0.1)
    assert not shows(env, -0.87, 1.08, palette.FLOOR)
    assert shows(env, -0.6, 1.1, palette.FLOOR) and shows(env, 1.2, -1.1, palette.FLOOR)


def test_trails_are_optional_and_end_with_the_episode():
    frames = []
    for env in (trio(show_trails=False), trio(show_trails=True)):
        first = env.render()
        for _ in range(30):
            env.step(FORWARD)
        frames.append(env.render())
        env.reset(seed=0, options=SCENE)
        assert np.array_equal(env.render(), first)
    assert not np.array_equal(*frames)


@pytest.mark.parametrize("task_id", [COLLECTION, "SwarmForaging-v0", "SwarmFlocking-v0"])
def test_drawing_changes_nothing(task_id):
    drawn = gymnasium.make(task_id, render_mode="rgb_array_list", render_size=99, show_sensors=True)
    plain = gymnasium.make(task_id)
    for env in (drawn, plain):
        env.reset(seed=0)
        for _ in range(5):
            env.step(np.ones(env.action_space.shape, np.float32))
    assert np.shape(drawn.render()) == (6, 100, 100, 3)
    assert np.array_equal(drawn.unwrapped.state(), plain.unwrapped.state())


def test_the_window_obeys_its_keys_and_the_episode_outlives_it(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    env = trio(render_mode="human", render_size=128)
    window = env.window

    def step_after(*keys):
        for key in keys:
            event = pygame.event.Event(pygame.KEYDOWN, key=key, unicode="", window=window._window)
            pygame.event.post(event)
        env.step(FORWARD)

    step_after(pygame.K_UP, pygame.K_SPACE, pygame.K_s, pygame.K_t, pygame.K_RIGHT)
    assert (window.speed, window.paused, window.sensors, window.trails) == (2, True, True, False)
    expected = Picture(env.task, env.world, 128).draw(env.world, sensors=True)
    assert pygame.image.tobytes(window._picture, "RGB") == expected.tobytes()
    step_after(pygame.K_q)
    step_after()
    assert window.closed and env.world.step == 3 and env.render() is None
    env.close()
