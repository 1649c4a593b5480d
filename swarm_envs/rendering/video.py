"""Saving frames as a GIF or an MP4, one frame in memory at a time."""

import contextlib
import itertools
import math
import os
import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path

import imageio_ffmpeg
import numpy as np
from numpy.typing import NDArray
from PIL import GifImagePlugin, Image, ImageColor

from swarm_envs.files import check_output, replacing
from swarm_envs.rendering import palette

Frame = NDArray[np.uint8]

_HOLD = 150  # extra centiseconds for which a GIF rests on its last frame
_SHORTEST_DELAY = 2  # centiseconds; browsers stretch anything shorter to 10
_CLEAR = 0  # the GIF colour index that lets the previous frame show through


def write_video(path: str | os.PathLike[str], frames: Iterable[Frame], fps: float) -> None:
    """Save (H, W, 3) uint8 RGB frames to a `.gif` or `.mp4` file.

    A bad name or folder is refused before any frame is drawn from `frames`. An existing file is
    replaced only by a complete video. A GIF loops, and leaves frames out above 50 a second.
    """
    path = Path(path)
    writers = {".gif": _write_gif, ".mp4": _write_mp4}
    check_output(path, *writers)
    if not 0 < fps < math.inf:
        raise ValueError(f"fps must be a positive number, not {fps}")
    with replacing(path) as draft:
        checked = _checked(frames)
        first = next(checked, None)
        if first is None:
            raise ValueError(f"cannot write {path}: there are no frames")
        writers[path.suffix.lower()](draft, first, checked, fps)


def _checked(frames: Iterable[Frame]) -> Iterator[Frame]:
    """Contiguous copies, so that the caller may reuse its buffer."""
    shape = None
    for number, given in enumerate(frames):
        frame = np.array(given, order="C")
        shape = shape or frame.shape
        if frame.ndim != 3 or frame.shape[2] != 3 or frame.dtype != np.uint8 or not frame.size:
            raise ValueError(f"frame {number} is {frame.shape} {frame.dtype}, not (H, W, 3) uint8")
        if frame.shape != shape:
            raise ValueError(f"frame {number} is {frame.shape}, but the first was {shape}")
        yield frame


def _write_mp4(path: Path, first: Frame, rest: Iterator[Frame], fps: float) -> None:
    # imageio_ffmpeg's own writer ignores ffmpeg's exit status, and so would miss a full disk.
    height, width = first.shape[:2]
    options = (
        f"-y -v error -xerror -f rawvideo -pix_fmt rgb24 -s {width}x{height} -r {fps} -i - "
        f"-vf pad=ceil(iw/2)*2:ceil(ih/2)*2:color={palette.BACKGROUND},"
        "scale=out_color_matrix=bt709:flags=accurate_rnd "
        "-colorspace bt709 -color_primaries bt709 -color_trc iec61966-2-1 "
        "-c:v libx264 -preset veryfast -crf 18 -pix_fmt yuv420p -movflags +faststart -f mp4"
    )
    command = [imageio_ffmpeg.get_ffmpeg_exe(), *options.split(), str(path.absolute())]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as ffmpeg:
        assert ffmpeg.stdin is not None
        try:
            for frame in itertools.chain([first], rest):
                try:
                    ffmpeg.stdin.write(frame.data)
                except BrokenPipeError:
                    break  # ffmpeg has stopped, and says why below
            complaint = ffmpeg.communicate()[1].decode(errors="replace").strip()
        except BaseException:
            ffmpeg.kill()
            with contextlib.suppress(BrokenPipeError):
                ffmpeg.stdin.close()
            raise
    if ffmpeg.returncode:
        reason = complaint.splitlines()[0] if complaint else f"exit status {ffmpeg.returncode}"
        raise OSError(f"ffmpeg could not write the video: {reason}")


def _write_gif(path: Path, first: Frame, rest: Iterator[Frame], fps: float) -> None:
    # Image.save would hold every frame in memory and compare them all again.
    colours = _GifColours(first)
    header = Image.new("P", (first.shape[1], first.shape[0]))
    header.putpalette(colours.table.tobytes())
    shown = np.full(first.shape[:2], _CLEAR, np.uint8)
    previous = ~first
    with path.open("wb") as file:
        file.writelines(GifImagePlugin.getheader(header, info={"loop": 0, "optimize": False})[0])
        for frame, delay in _timed(first, rest, fps):
            # Only pixels that change are stored, which keeps files small and the floor still.
            moved = np.flatnonzero(frame != previous) // 3
            moved = moved[np.diff(moved, prepend=-1) > 0]
            indices = colours.indices(frame.reshape(-1, 3)[moved])
            changes = np.full_like(shown, _CLEAR)
            changes.ravel()[moved] = np.where(indices == shown.ravel()[moved], _CLEAR, indices)
            shown.ravel()[moved], previous = indices, frame
            image = Image.fromarray(changes)
            box = image.getbbox() or (0, 0, 1, 1)
            file.writelines(
                GifImagePlugin.getdata(
                    image.crop(box), box[:2], duration=10 * delay, transparency=_CLEAR, disposal=1
                )
            )


def _timed(first: Frame, rest: Iterator[Frame], fps: float) -> Iterator[tuple[Frame, int]]:
    """Frames with delays in whole centiseconds, whose rounding errors do not add up."""
    frame, clock = first, 0
    for number, following in enumerate(rest, 1):
        delay = round(100 * number / fps) - clock
        if delay >= _SHORTEST_DELAY:
            yield frame, delay
            clock += delay
        frame = following
    yield frame, round(100 / fps) + _HOLD


class _GifColours:
    """One table for a whole GIF: the theme and its blends, a coarse cube, and the first frame."""

    def __init__(self, first: Frame) -> None:
        def rgb(colour: str) -> NDArray[np.float64]:
            return np.array(ImageColor.getrgb(colour), float)

        table = [rgb(colour) for colour in (*palette.NEUTRALS, *palette.HUES)]
        # Denser near the floor's colour, where sensor cones and the ends of trails lie.
        opacities = np.linspace(0, 1, 19)[1:-1, None] ** 1.5
        for colour in (*palette.HUES, palette.TEXT):
            table.extend(opacities * rgb(colour) + (1 - opacities) * rgb(palette.FLOOR))
        table.extend(shade * rgb(colour) for colour in palette.HUES for shade in (2 / 3, 5 / 6))
        table.extend(np.array(list(itertools.product((0, 85, 170, 255), repeat=3))))
        own = Image.fromarray(first).quantize(255 - len(table), Image.Quantize.MAXCOVERAGE)
        table.extend(np.reshape(own.getpalette() or [], (-1, 3)))
        self.table = np.zeros((256, 3), np.uint8)
        self.table[1 : len(table) + 1] = np.rint(table)
        # Pillow's own matching drops the low bits, and would shift the theme's colours.
        self._nearest = np.full(1 << 24, _CLEAR, np.uint8)

    def indices(self, pixels: Frame) -> NDArray[np.uint8]:
        """The nearest entry to each of (n, 3) pixels, never the transparent one."""
        keys = pixels @ np.array([1 << 16, 1 << 8, 1], np.int32)
        unmatched = np.flatnonzero(self._nearest[keys] == _CLEAR)
        new = unmatched[np.unique(keys[unmatched], return_index=True)[1]]
        table = self.table[1:].astype(np.float32)
        for batch in np.array_split(new, len(new) // 4096 + 1):
            distances = (table**2).sum(axis=1) - 2 * np.einsum("pc,tc->pt", pixels[batch], table)
            self._nearest[keys[batch]] = distances.argmin(axis=1) + 1
        return self._nearest[keys]
