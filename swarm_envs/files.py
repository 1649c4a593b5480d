"""Writing a file whole or not at all."""

import os
import re
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

DRAFT = re.compile(r"\.[0-9a-f]{32}\.part")
"""The name of a file that is still being written."""


def check_output(path: Path, *suffixes: str) -> None:
    """Refuse, before any work is done, a file that is not of a kind or cannot be written."""
    if path.suffix.lower() not in suffixes:
        raise ValueError(f"cannot write {path}: its name must end in {' or '.join(suffixes)}")
    if not path.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: there is no folder {path.parent}")
    if path.is_dir():
        raise IsADirectoryError(f"cannot write {path}: it is a folder")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """An empty draft to fill. Whatever happens, `path` then holds all of it or what it held."""
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        draft.touch()
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())  # some file systems report a full disk only now
        _replace(draft, path)
    except OSError as error:
        if error.errno is None:
            raise
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        with suppress(OSError):
            draft.unlink()


def _replace(draft: Path, path: Path) -> None:
    # Windows refuses while a reader, such as a virus scanner, has either file open for a moment.
    for pause in (0.01, 0.04, 0.2):
        with suppress(PermissionError):
            draft.replace(path)
            return
        time.sleep(pause)
    draft.replace(path)
