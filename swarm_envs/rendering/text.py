"""Small, evenly spaced text."""

import math
from functools import lru_cache
from itertools import accumulate

from swarm_envs.rendering.quiet import pygame
from swarm_envs.rendering.sprites import rgb

_TEXT_ZOOM = 3


@lru_cache(maxsize=256)
def text_image(text: str, size: int, colour: str) -> pygame.Surface:
    """Text `size` pixels high in pygame's bundled font. The surface is shared: do not alter it."""
    # Small type is hinted to uneven spacing, and slow to render, so large glyphs are scaled down.
    glyphs = [_glyph(character, size * _TEXT_ZOOM, colour) for character in text or " "]
    lefts = [0, *accumulate(advance for _, advance in glyphs)]
    width, height = (math.ceil(side / _TEXT_ZOOM) for side in (lefts[-1] + 1, glyphs[0][0].height))
    line = pygame.Surface((width * _TEXT_ZOOM, height * _TEXT_ZOOM), pygame.SRCALPHA, 32)
    line.fill((*rgb(colour), 0))
    places = [(image, (left, 0)) for (image, _), left in zip(glyphs, lefts, strict=False)]
    line.fblits(places, pygame.BLEND_RGBA_MAX)
    return pygame.transform.smoothscale(line, (width, height))


@lru_cache(maxsize=2048)
def _glyph(character: str, size: int, colour: str) -> tuple[pygame.Surface, int]:
    """A character's picture and advance. A kept Font would die with anyone's pygame.quit()."""
    pygame.font.init()
    font = pygame.font.Font(None, round(size / 0.6875))  # pygame shrinks this font by that much
    character = character if character.isprintable() else " "
    metrics = font.metrics(character)[0]
    if not metrics or not metrics[4]:
        return _glyph("?", size, colour)
    return font.render(character, True, colour), metrics[4]
