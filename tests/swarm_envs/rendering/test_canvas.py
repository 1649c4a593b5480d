import math
import os
import subprocess
import sys

import numpy as np
import pytest
from PIL import ImageColor

from swarm_envs.rendering import palette
from swarm_envs.rendering.canvas import Canvas

BOUNDS = (-2, -2, 2, 2)
BLACK = "#000000"

SHAPES = {
    "disc": lambda c, x, y: c.disc(x, y, 0.1, BLACK),
    "ring": lambda c, x, y: c.ring(x, y, 0.1, BLACK),
    "rectangle": lambda c, x, y: c.rectangle(x - 0.1, y - 0.1, x + 0.1, y + 0.1, BLACK),
    "capsule": lambda c, x, y: c.capsule(x - 0.1, y - 0.1, x + 0.1, y + 0.1, 0.02),
    "wedge": lambda c, x, y: c.wedge(x, y, 0.1, 0, math.tau, BLACK),
    "line": lambda c, x, y: c.line(x - 0.1, y, x + 0.1, y, BLACK),
    "robot": lambda c, x, y: c.robots([x], [y], [0], 0.05),
    "large robot": lambda c, x, y: c.robots([x], [y], [0], 0.15),
    "drone": lambda c, x, y: c.drone(x, y, 0, 0.1),
    "label": lambda c, x, y: c.label(x, y, "o"),
}


@pytest.fixture
def canvas():
    return Canvas(BOUNDS)


def ink(canvas):
    """How much each pixel has been darkened since `begin`, from 0 to 1. Clears the canvas."""
    drawn = canvas.pixels()[..., 0]
    canvas.begin()
    return 1 - drawn / canvas.pixels()[..., 0]


def centroid(weights):
    rows, columns = np.indices(weights.shape) + 0.5
    return np.average(columns, weights=weights), np.average(rows, weights=weights)


def at(canvas, image, x, y):
    column, row = canvas.to_pixels(x, y)
    return image[int(row), int(column)]


@pytest.mark.parametrize("bounds", [(0, 0, 0.5, 0.5), (0, 0, 6, 4.5), (-100, -10, 100, 10)])
def test_any_bounds_fit_one_even_size_with_y_up(bounds):
    canvas = Canvas(BOUNDS, size=(401, 299))
    canvas.begin(bounds)
    (x1, y2), (x2, y1) = canvas.to_pixels(*bounds[:2]), canvas.to_pixels(*bounds[2:])
    assert canvas.pixels().shape == (300, 402, 3)
    assert 0 < x1 < x2 < 402 and 0 < y1 < y2 < 300
    assert (x2 - x1) / (y2 - y1) == pytest.approx((bounds[2] - bounds[0]) / (bounds[3] - bounds[1]))
    assert np.array_equal(canvas.pixels(), Canvas(bounds, size=(401, 299)).pixels())


@pytest.mark.parametrize("bounds", [(0, 0, 0, 1), (0, 1, 1, 0), (0, 0, math.nan, 1)])
def test_impossible_bounds_are_refused(bounds):
    with pytest.raises(ValueError, match="bounds"):
        Canvas(bounds)


def test_a_frame_survives_later_drawing(canvas):
    frame = canvas.pixels()
    canvas.disc(0.2, 0.2, 1, palette.ITEM)
    assert frame.dtype == np.uint8 and frame.flags.c_contiguous
    assert tuple(at(canvas, frame, 0.2, 0.2)) == ImageColor.getrgb(palette.FLOOR)
    assert tuple(at(canvas, canvas.pixels(), 0.2, 0.2)) == ImageColor.getrgb(palette.ITEM)


@pytest.mark.parametrize("draw", SHAPES.values(), ids=SHAPES)
def test_shapes_appear_where_they_are_put_and_only_when_in_view(canvas, draw):
    draw(canvas, 1.25, -0.75)
    assert centroid(ink(canvas)) == pytest.approx(canvas.to_pixels(1.25, -0.75), abs=2)
    for far in (1e6, -1e12, math.inf, math.nan):
        draw(canvas, far, 0)
        draw(canvas, 0, far)
    assert not ink(canvas).any()


@pytest.mark.parametrize(
    ("name", "arguments", "area"),
    [
        ("disc", (0, 0, 0.3), math.pi * 0.09),
        ("rectangle", (0.013, 0.02, 0.113, 0.07), 0.005),
        ("capsule", (0, 0, 0.6, 0.8, 0.1), 0.2 + math.pi * 0.01),
        ("wedge", (0, 0, 1, -0.5, 0.5), 0.5),
        ("wedge", (0, 0, 1, 1, 6), 2.5),
        ("wedge", (0, 0, 1, 6, 1), (math.tau - 5) / 2),
        ("wedge", (2, 0, 1, 0, math.tau), math.pi / 2),
    ],
)
def test_ink_is_area_times_alpha(canvas, name, arguments, area):
    getattr(canvas, name)(*arguments, BLACK, alpha=0.5)
    assert ink(canvas).sum() / canvas.scale**2 == pytest.approx(area / 2, rel=0.02)


def test_angles_run_anticlockwise(canvas):
    canvas.wedge(0, 0, 1, 0, math.pi / 2, BLACK)
    image = ink(canvas)
    assert at(canvas, image, 0.3, 0.3) and not at(canvas, image, 0.3, -0.3)


def test_a_line_from_far_away_crosses_the_view(canvas):
    canvas.line(-1e6, -1e6, 1e6, 1e6, BLACK)
    canvas.capsule(-1e6, 1.2, 1e6, 1.2, 0.05, BLACK)
    image = ink(canvas)
    assert at(canvas, image, -1, -1) > 0.3 and at(canvas, image, -1, 1.2) == 1
    assert at(canvas, image, 1, -1) == 0


def test_trails_fade_keep_their_colours_and_are_not_joined(canvas):
    trails = [[(-1, y), (0, y), (0, y), (1, y)] for y in (-0.7, 0.7)]
    canvas.path(trails, [BLACK, "#ff0000"], fade=True)
    green, red = canvas.pixels()[..., 1], ink(canvas)
    assert 0 < at(canvas, red, -0.7, -0.7) < at(canvas, red, 0.7, -0.7)
    assert at(canvas, red, 0.7, 0.7) < 0.02 and at(canvas, green, 0.7, 0.7) < 128
    assert not red[int(canvas.to_pixels(0, 0.2)[1])].any()


def test_nothing_to_draw_draws_nothing(canvas):
    for points in ([], [(0, 0)], [(0, 0), (0, 0)], np.empty((0, 5, 2))):
        canvas.path(points, BLACK)
    canvas.robots([], [], [], 0.05, [])
    canvas.disc(0, 0, 0, BLACK)
    assert not ink(canvas).any()


def test_robots_move_by_fractions_of_a_pixel(canvas):
    columns = []
    for quarter in range(5):
        canvas.robots(0.25 + quarter / 4 / canvas.scale, 0.25, math.pi / 2, 0.05)
        columns.append(centroid(ink(canvas))[0])
    assert np.diff(columns) == pytest.approx(0.25, abs=0.05)


@pytest.mark.parametrize("pixels", [4, 30])
@pytest.mark.parametrize("heading", [0, 2, -1, 9])
def test_the_heading_mark_points_ahead(canvas, pixels, heading):
    radius = pixels / canvas.scale
    canvas.robots(0.25, 0.25, heading, radius, BLACK)
    image, dx, dy = ink(canvas), radius / 2 * math.cos(heading), radius / 2 * math.sin(heading)
    assert at(canvas, image, 0.25 + dx, 0.25 + dy) < 0.3
    assert at(canvas, image, 0.25 - dx, 0.25 - dy) > 0.9


def test_robots_stay_visible_in_a_huge_arena():
    canvas = Canvas((0, 0, 200, 200))
    canvas.robots(110, 110, 0, 0.05)
    assert ink(canvas).sum() > 15


def test_walls_lie_outside_the_box(canvas):
    canvas.walls(*BOUNDS)
    image, pixel = ink(canvas), 1 / canvas.scale
    assert at(canvas, image, 2 + pixel, 0) and not at(canvas, image, 2 - pixel, 0)


def test_the_gauge_fills_up_to_its_maximum(canvas):
    filled = []
    for value in (0, 1, 2, 50):
        canvas.begin()
        canvas.gauge("altitude", value, 2, "m", "#ff0000")
        filled.append((canvas.pixels() == (255, 0, 0)).all(axis=2).sum())
    assert filled[0] == 0 < 2 * filled[1] == filled[2] == filled[3]


def test_the_caption_has_its_strip_to_itself(canvas):
    canvas.caption("Aggregation σ\n群", "step 12")
    rows = np.flatnonzero(ink(canvas).any(axis=1))
    canvas.disc(0, 0, 1e6, BLACK)
    assert len(rows) and not ink(canvas)[rows].any()


def test_drawing_is_silent_needs_no_display_and_survives_pygame_quit():
    script = """
import sys, swarm_envs.rendering.palette
assert "pygame" not in sys.modules
from swarm_envs.rendering.canvas import Canvas, pygame
canvas = Canvas((0, 0, 1, 1))
assert not pygame.display.get_init()
pygame.quit()
canvas.caption("still here")
"""
    env = {k: v for k, v in os.environ.items() if k != "PYGAME_HIDE_SUPPORT_PROMPT"}
    assert subprocess.check_output([sys.executable, "-c", script], env=env) == b""
