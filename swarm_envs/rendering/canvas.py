"""Anti-aliased drawing in metres, with no display.

pygame's own shapes snap to whole pixels, so a slow robot would hop. Here a shape is a signed
distance in pixels, which numpy turns into opacity and pygame blends. The small shapes that come
in thousands, robots and the dots that make up a trail, are cached for each fraction of a pixel.
"""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import ArrayLike, NDArray

from swarm_envs.rendering import palette, shapes, sprites
from swarm_envs.rendering.quiet import pygame
from swarm_envs.rendering.shapes import Floats, Shape
from swarm_envs.rendering.text import text_image

Bounds = tuple[float, float, float, float]
Colours = str | Sequence[str] | NDArray[np.str_]

_MARGIN = 44  # pixels beside the floor
_SMALLEST_ROBOT = 3.0  # radius in pixels
_LARGEST_CACHED_ROBOT = 16.0


class Canvas:
    """A picture of `size` pixels that shows `bounds` = (left, bottom, right, top).

    Positions and radii are in metres with y up, and angles in radians anticlockwise from +x.
    Line widths are in pixels of a 720-pixel picture. `size` is a side or (width, height), and is
    rounded up to even numbers for video encoders. Later shapes cover earlier ones.
    """

    def __init__(self, bounds: Bounds, size: int | tuple[int, int] = 720) -> None:
        width, height = (size, size) if isinstance(size, int) else size
        if min(width, height) < 64:
            raise ValueError(f"size must be at least 64 pixels each way, not {size}")
        self.size = (width + width % 2, height + height % 2)
        self._unit = min(self.size) / 720  # text and margins grow with the picture
        self._surface = pygame.Surface(self.size, 0, 32)
        strip = round(44 * self._unit)
        self._view = pygame.Rect(0, strip, self.size[0], self.size[1] - strip)
        self._lay_floor(bounds)
        self.begin()

    def begin(self, bounds: Bounds | None = None) -> None:
        """Start a frame with the empty floor, keeping the last bounds unless given new ones."""
        if bounds is not None and tuple(bounds) != self.bounds:
            self._lay_floor(bounds)
        self._surface.set_clip(None)
        self._surface.blit(self._empty)
        self._surface.set_clip(self._view)
        self._gauges = 0

    def pixels(self) -> NDArray[np.uint8]:
        """The picture as a new (height, width, 3) RGB array."""
        frame = np.empty((self.size[1], self.size[0], 3), np.uint8)
        pygame.image.frombuffer(frame.data, self.size, "RGB").blit(self._surface)
        return frame

    def to_pixels(self, x: float, y: float) -> tuple[float, float]:
        """The column and row at which a point appears."""
        return self._origin[0] + float(x) * self.scale, self._origin[1] - float(y) * self.scale

    def disc(self, x: float, y: float, radius: float, colour: str, alpha: float = 1.0) -> None:
        """A filled circle, never too small to see unless its radius is 0."""
        if radius > 0:
            r = max(radius * self.scale, 1.5)
            self._paint(partial(shapes.disc, r), self.to_pixels(x, y), r, colour, alpha)

    def ring(
        self, x: float, y: float, radius: float, colour: str, alpha: float = 1.0, width: float = 1.5
    ) -> None:
        """The outline of a circle."""
        r, half = radius * self.scale, width * self._unit / 2
        self._paint(
            lambda u, v: abs(shapes.disc(r, u, v)) - half,
            self.to_pixels(x, y),
            r + half,
            colour,
            alpha,
        )

    def rectangle(
        self, left: float, bottom: float, right: float, top: float, colour: str, alpha: float = 1.0
    ) -> None:
        """A filled rectangle."""
        self._box(*self.to_pixels(left, top), *self.to_pixels(right, bottom), colour, alpha)

    def walls(
        self,
        left: float,
        bottom: float,
        right: float,
        top: float,
        colour: str = palette.WALL,
        alpha: float = 1.0,
    ) -> None:
        """A frame just outside the box, so that a robot touching a wall is seen to touch it."""
        x1, y1 = (round(p) for p in self.to_pixels(left, top))
        x2, y2 = (round(p) for p in self.to_pixels(right, bottom))
        t = math.ceil(4 * self._unit)
        self._box(x1 - t, y1 - t, x2 + t, y1, colour, alpha)
        self._box(x1 - t, y2, x2 + t, y2 + t, colour, alpha)
        self._box(x1 - t, y1, x1, y2, colour, alpha)
        self._box(x2, y1, x2 + t, y2, colour, alpha)

    def capsule(
        self,
        x1: float,
        y1: float,
        x2: float,
        y2: float,
        radius: float,
        colour: str = palette.WALL,
        alpha: float = 1.0,
    ) -> None:
        """Everything within `radius` of a segment."""
        r = max(radius * self.scale, 0.75)
        ends = np.array([complex(*self.to_pixels(x1, y1)), complex(*self.to_pixels(x2, y2))])
        for a, b in zip(*self._visible_segments(ends, r)[:2], strict=True):
            middle, half = complex(a + b) / 2, complex(b - a) / 2
            shape = partial(shapes.bar, -abs(half), abs(half), r, math.atan2(-half.imag, half.real))
            x, y, dx, dy = middle.real, middle.imag, abs(half.real) + r, abs(half.imag) + r
            self._paint(shape, (x, y), (x - dx, y - dy, x + dx, y + dy), colour, alpha)

    def wedge(
        self,
        x: float,
        y: float,
        radius: float,
        start: float,
        end: float,
        colour: str,
        alpha: float = 0.15,
    ) -> None:
        """A sector from `start` anticlockwise to `end`, cut off at the edge of the floor."""
        span = end - start if end >= start else (end - start) % math.tau
        if not (span > 0 and radius > 0):
            return
        r, (cx, cy) = radius * self.scale, self.to_pixels(x, y)
        axes = [k * math.pi / 2 for k in range(4) if (k * math.pi / 2 - start) % math.tau < span]
        xs = [cx, *(cx + r * math.cos(angle) for angle in (start, end, *axes))]
        ys = [cy, *(cy - r * math.sin(angle) for angle in (start, end, *axes))]
        shape = partial(shapes.sector, r, float(start), float(span))
        self._surface.set_clip(self._floor)
        try:
            self._paint(shape, (cx, cy), (min(xs), min(ys), max(xs), max(ys)), colour, alpha)
        finally:
            self._surface.set_clip(self._view)

    def line(
        self,
        x1: float,
        y1: float,
        x2: float,
        y2: float,
        colour: str,
        alpha: float = 1.0,
        width: float = 1.5,
    ) -> None:
        """A thin straight line."""
        self.path([(x1, y1), (x2, y2)], colour, alpha, width)

    def path(
        self,
        points: ArrayLike,
        colour: Colours,
        alpha: float = 1.0,
        width: float = 2.0,
        fade: bool = False,
    ) -> None:
        """A thin line through (n, 2) points. With `fade` it rises from nothing at the first.

        (paths, n, 2) points, with one colour or one each, are faster than a call for each path.
        """
        xy = np.asarray(points, float)
        if xy.ndim < 2 or xy.shape[-2] < 2:
            return
        width, pieces = max(width * self._unit, 1.0), xy.shape[-2] - 1
        starts, ends, index = self._visible_segments(self._project(xy[..., 0], xy[..., 1]), width)
        if not len(index):
            return
        steps = ends - starts
        lengths = abs(steps)
        travelled = np.concatenate(([0.0], lengths.cumsum()))
        along = np.arange(math.floor(travelled[-1] / sprites.DOT_SPACING)) * sprites.DOT_SPACING
        segment = travelled.searchsorted(along, "right") - 1
        part = (along - travelled[segment]) / lengths[segment]
        corners, phases = sprites.snap(starts[segment] + part * steps[segment], width / 2)

        which, piece = np.divmod(index[segment], pieces)
        strength = (piece + part) / pieces if fade else 1.0
        level = np.rint(strength * sprites.share(alpha) * sprites.OPACITIES).astype(int)
        names, kinds = np.unique(np.broadcast_to(colour, xy.shape[:-2]), return_inverse=True)
        dots = np.stack([sprites.dots(name, width) for name in names.tolist()])
        chosen = dots[kinds.ravel()[which], level, phases].tolist()
        self._surface.fblits(zip(chosen, corners, strict=True))

    def robots(
        self,
        x: ArrayLike,
        y: ArrayLike,
        heading: ArrayLike,
        radius: ArrayLike,
        colours: Colours = palette.ROBOT,
        alpha: float = 1.0,
    ) -> None:
        """Discs with a heading mark. Each argument is one value for all, or one for each robot."""
        centres, headings, radii, names = np.broadcast_arrays(
            np.atleast_1d(self._project(x, y)), heading, radius, colours
        )
        radii = np.maximum(radii * self.scale, _SMALLEST_ROBOT)
        seen = self._in_view(centres, radii) & np.isfinite(headings)
        cached = seen & (radii <= _LARGEST_CACHED_ROBOT)

        for i in np.flatnonzero(seen & ~cached):
            r, centre = float(radii[i]), (float(centres[i].real), float(centres[i].imag))
            for shape, colour in (
                *sprites.body_layers(r, str(names[i])),
                sprites.heading_mark(r, float(headings[i])),
            ):
                self._paint(shape, centre, r, colour, alpha)

        radii = np.rint(radii[cached] * 8) / 8  # so that a slow zoom still finds its sprites
        turns = (
            np.rint(headings[cached] * (sprites.HEADINGS / math.tau)).astype(int) % sprites.HEADINGS
        )
        corners, phases = sprites.snap(centres[cached], radii)
        blits = []
        columns = (array.tolist() for array in (radii, names[cached], turns, phases))
        for corner, r, name, turn, phase in zip(corners, *columns, strict=True):
            blits.append((sprites.body_sprite(r, name, phase, alpha), corner))
            blits.append((sprites.mark_sprite(r, turn, phase, alpha), corner))
        self._surface.fblits(blits)

    def drone(
        self,
        x: float,
        y: float,
        heading: float,
        radius: float,
        colour: str = palette.SECOND,
        alpha: float = 1.0,
    ) -> None:
        """A quadrotor within `radius`, through which whatever is below stays visible."""
        r, centre = max(radius * self.scale, 3 * _SMALLEST_ROBOT), self.to_pixels(x, y)
        heading, stroke = float(heading), max(0.035 * r, 0.6)
        arm, rotor = 0.69 * r / math.sqrt(2), 0.31 * r

        def folded(u: Floats, v: Floats) -> tuple[Floats, Floats]:
            ahead, aside = shapes.turned(heading, u, v)
            return abs(ahead), abs(aside)  # one quadrant then stands for all four

        def rotors(u: Floats, v: Floats) -> Floats:
            ahead, aside = folded(u, v)
            return shapes.disc(rotor, ahead - arm, aside - arm)

        def frame(u: Floats, v: Floats) -> Floats:
            arms = shapes.bar(0.27 * r, 0.69 * r, 1.7 * stroke, math.pi / 4, *folded(u, v))
            hub = abs(shapes.disc(0.24 * r, u, v)) - stroke
            return np.minimum(np.minimum(arms, hub), abs(rotors(u, v)) - stroke)

        def nose(u: Floats, v: Floats) -> Floats:
            ahead, aside = shapes.turned(heading, u, v)
            return np.maximum(0.45 * (ahead - 1.08 * r) + 0.89 * abs(aside), 0.72 * r - ahead)

        dark = sprites.shade(colour)
        self._paint(rotors, centre, r, colour, 0.3 * alpha)
        self._paint(frame, centre, 1.1 * r, dark, 0.9 * alpha)
        self._paint(nose, centre, 1.1 * r, dark, alpha)

    def label(
        self, x: float, y: float, text: str, colour: str = palette.MUTED_TEXT, alpha: float = 1.0
    ) -> None:
        """A line of text centred on a point."""
        image, centre = self._text(text, 13, colour).copy(), self.to_pixels(x, y)
        if self._in_view(np.array(complex(*centre)), image.width):
            image.set_alpha(round(255 * sprites.share(alpha)))
            self._surface.blit(image, image.get_rect(center=centre))

    def gauge(
        self, label: str, value: float, maximum: float, unit: str = "", colour: str = palette.SECOND
    ) -> None:
        """An upright bar in the right margin. There is room for three, one above another."""
        u = self._unit
        left = self.size[0] - round(16 * u)
        right, bottom = left + math.ceil(7 * u), self._floor.bottom - round(200 * u) * self._gauges
        height = round(180 * u)
        full = sprites.share(value / maximum) if maximum > 0 else 0.0
        self._box(left, bottom - height, right, bottom, palette.WALL, 0.18)
        self._box(left, bottom - height * full, right, bottom, colour)
        text = self._text(f"{label}  {value:.2f} {unit}", 13, palette.MUTED_TEXT)
        text = pygame.transform.rotate(text, 90)
        self._surface.blit(text, text.get_rect(bottomright=(left - 2 * u, bottom)))
        self._gauges += 1

    def caption(self, left_text: str, right_text: str = "") -> None:
        """Write in the strip above the arena, in smaller type if the two would meet."""
        inset = round(_MARGIN * self._unit)
        strip = pygame.Rect(inset, 0, self.size[0] - 2 * inset, self._view.top)
        for points in range(18, 7, -1):
            left = self._text(left_text, points, palette.TEXT)
            right = self._text(right_text, points, palette.MUTED_TEXT)
            if left.width + right.width + inset / 2 <= strip.width:
                break
        self._surface.set_clip(None)
        self._surface.fill(palette.BACKGROUND, strip)
        self._surface.blit(left, left.get_rect(bottomleft=strip.bottomleft))
        self._surface.blit(right, right.get_rect(bottomright=strip.bottomright))
        self._surface.set_clip(self._view)

    def _lay_floor(self, bounds: Bounds) -> None:
        """Fit the bounds into the picture, and keep a copy of it with only the floor drawn."""
        left, bottom, right, top = map(float, bounds)
        if not (0 < right - left < math.inf and 0 < top - bottom < math.inf):
            raise ValueError(f"bounds must be a finite (left, bottom, right, top), not {bounds}")
        u, view = self._unit, self._view
        room = pygame.FRect(view).inflate(-2 * _MARGIN * u, -_MARGIN * u).move(0, -10 * u)
        self.bounds = (left, bottom, right, top)
        self.scale = min(room.width / (right - left), room.height / (top - bottom))
        self._origin = (
            room.centerx - self.scale * (left + right) / 2,
            room.centery + self.scale * (bottom + top) / 2,
        )
        x1, y1 = (round(p) for p in self.to_pixels(left, top))
        x2, y2 = (round(p) for p in self.to_pixels(right, bottom))
        self._floor = pygame.Rect(x1, y1, x2 - x1, y2 - y1)

        self._surface.set_clip(None)
        self._surface.fill(palette.BACKGROUND)
        self._surface.fill(palette.FLOOR, self._floor)
        step = _round_length(56 * u / self.scale)
        for i in range(math.floor(left / step) + 1, math.ceil(right / step)):
            column = round(self.to_pixels(i * step, 0)[0])
            self._surface.fill(palette.GRID, (column, y1, 1, y2 - y1))
        for i in range(math.floor(bottom / step) + 1, math.ceil(top / step)):
            row = round(self.to_pixels(0, i * step)[1])
            self._surface.fill(palette.GRID, (x1, row, x2 - x1, 1))

        end, y = x1 + step * self.scale, y2 + round(16 * u)
        self._box(x1, y, end, y + math.ceil(3 * u), palette.MUTED_TEXT)
        text = self._text(f"{step:g} m", 13, palette.MUTED_TEXT)
        self._surface.blit(text, text.get_rect(midleft=(end + 8 * u, y + 2 * u)))
        self._empty = self._surface.copy()

    def _text(self, text: str, points: int, colour: str) -> pygame.Surface:
        return text_image(text, max(round(points * self._unit), 6), colour)

    def _project(self, x: ArrayLike, y: ArrayLike) -> NDArray[np.complexfloating]:
        """`to_pixels` for arrays, as column + row·i, which halves the calls to numpy."""
        with np.errstate(invalid="ignore"):
            world = np.asarray(x, float) - 1j * np.asarray(y, float)
            return complex(*self._origin) + self.scale * world

    def _in_view(self, at: NDArray[np.complexfloating], reach: float | Floats) -> NDArray[np.bool_]:
        width, height = self.size
        return (abs(at.real - width / 2) < width / 2 + reach) & (
            abs(at.imag - height / 2) < height / 2 + reach
        )

    def _visible_segments(
        self, points: NDArray[np.complexfloating], reach: float
    ) -> tuple[NDArray[np.complexfloating], NDArray[np.complexfloating], NDArray[np.intp]]:
        """Starts, ends and indices of paths' segments, cut to `reach` around the picture."""
        starts, ends = points[..., :-1].ravel(), points[..., 1:].ravel()
        if self._in_view(points, reach).all():
            return starts, ends, np.arange(len(starts))
        with np.errstate(divide="ignore", invalid="ignore"):
            steps, enter, leave = ends - starts, np.zeros(len(starts)), np.ones(len(starts))
            for axis, side in zip((np.real, np.imag), self.size, strict=True):
                crossings = (np.array([[-reach], [side + reach]]) - axis(starts)) / axis(steps)
                enter = np.maximum(enter, crossings.min(axis=0))
                leave = np.minimum(leave, crossings.max(axis=0))
            kept = np.flatnonzero(enter < leave)
            return (starts + enter * steps)[kept], (starts + leave * steps)[kept], kept

    def _paint(
        self,
        shape: Shape,
        centre: tuple[float, float],
        extent: float | tuple[float, float, float, float],
        colour: str,
        alpha: float,
    ) -> None:
        """Blend a shape that lies within a radius of its centre, or within a box of pixels."""
        x, y = centre
        if not isinstance(extent, tuple):
            extent = (x - extent, y - extent, x + extent, y + extent)
        x1, y1, x2, y2 = extent
        clip = self._surface.get_clip()
        x1, x2 = max(x1 - 1, clip.left), min(x2 + 1, clip.right)
        y1, y2 = max(y1 - 1, clip.top), min(y2 + 1, clip.bottom)
        if x1 < x2 and y1 < y2:
            left, top = int(x1), int(y1)
            size = (math.ceil(x2) - left, math.ceil(y2) - top)
            coverage = sprites.coverage_of(shape, (x - left, y - top), size)
            self._surface.blit(sprites.tinted(coverage, colour, alpha), (left, top))

    def _box(
        self, x1: float, y1: float, x2: float, y2: float, colour: str, alpha: float = 1.0
    ) -> None:
        """Blend a box of pixels as up to nine even patches: its middle, edges and corners."""
        for left, width, across in _spans(x1, x2, self.size[0]):
            for top, height, down in _spans(y1, y2, self.size[1]):
                patch = pygame.Surface((width, height), pygame.SRCALPHA, 32)
                patch.fill(
                    (*sprites.rgb(colour), round(255 * sprites.share(alpha) * across * down))
                )
                self._surface.blit(patch, (left, top))


def _round_length(at_least: float) -> float:
    """The next of ..., 0.5, 1, 2, 5, 10, ..."""
    decade = 10.0 ** math.floor(math.log10(at_least))
    return next(k * decade for k in (1, 2, 5, 10, 20) if k * decade >= at_least)


def _spans(low: float, high: float, limit: int) -> list[tuple[int, int, float]]:
    """An interval within [0, limit] as runs of (first pixel, pixels, share of each covered)."""
    low, high = max(low, 0), min(high, limit)
    if not low < high:
        return []
    first, last = math.ceil(low), math.floor(high)
    if first > last:
        return [(last, 1, high - low)]
    runs = [(first - 1, 1, first - low), (first, last - first, 1.0), (last, 1, high - last)]
    return [run for run in runs if run[1] and run[2]]
