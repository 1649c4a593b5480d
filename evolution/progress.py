"""Progress bars, with the time left, on standard error."""

import sys
import threading
from typing import Any

from tqdm import tqdm

_LOG_SECONDS = 10


class _Bar(tqdm):
    # tqdm's own lock is shared between processes, and a worker that is stopped would leak it.
    _lock = threading.RLock()


class _Lines:
    """Gives each update a line of its own, as a log file cannot redraw one."""

    def write(self, text: str) -> None:
        if text.strip():
            print(text.strip(), file=sys.stderr, flush=True)

    def flush(self) -> None:
        pass


def progress_bar(label: str, total: int, *, shown: bool, done: int = 0) -> "tqdm[Any]":
    """A bar in a terminal or a notebook, and elsewhere a line now and then."""
    counts = "{n_fmt}/{total_fmt}, {elapsed} spent, {remaining} left{postfix}"
    style: dict[str, Any] = {"bar_format": "{desc} |{bar}| " + counts, "dynamic_ncols": True}
    if shown and not (sys.stderr.isatty() or "ipykernel" in sys.modules):
        style = {"bar_format": "{desc} " + counts, "file": _Lines(), "mininterval": _LOG_SECONDS}
    return _Bar(desc=label, total=total, initial=done, disable=not shown, miniters=1, **style)
