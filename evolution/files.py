"""Reading files of bounded size, and writing them whole or not at all."""

import json
import os
import re
import time
import tomllib
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

StrPath = str | os.PathLike[str]

MAX_JSON_BYTES = 8 << 20
MAX_TOML_BYTES = 256 << 10
DRAFT = re.compile(r"\.[0-9a-f]{32}\.part")
"""The name of a file that is still being written."""

_ENDLESS_KEY = re.compile(r"(?:\.[^.,\n]+){200}")  # tomllib takes quadratic time over these


@contextmanager
def blaming(source: object) -> Iterator[None]:
    """Put a file's or key's name before the message of a ValueError."""
    try:
        yield
    except RecursionError:
        raise ValueError(f"{source}: it is nested too deeply") from None
    except ValueError as error:
        raise ValueError(f"{source}: {error}") from None


def read_bytes(path: Path, limit: int) -> bytes:
    with path.open("rb") as file:
        # A device or a pipe claims to be empty, so the size alone is no bound.
        size = os.fstat(file.fileno()).st_size
        if size > limit or len(data := file.read(size or limit + 1)) > limit:
            raise ValueError(f"it is larger than the limit of {limit >> 10:,} KiB")
    return data


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_bytes(path, MAX_JSON_BYTES))
    except (json.JSONDecodeError, UnicodeDecodeError) as error:
        raise ValueError(f"it is cut off or is not JSON ({error})") from None


def parse_toml(text: str) -> dict[str, Any]:
    if _ENDLESS_KEY.search(text):
        raise ValueError("it is nested too deeply")
    return tomllib.loads(text)


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return parse_toml(read_bytes(path, MAX_TOML_BYTES).decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise ValueError("it is not UTF-8 text; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise ValueError(f"it is cut off or is not TOML ({error})") from None


def check_output(path: Path, suffix: str) -> None:
    """Refuse, before any work is done, a file that is not of a kind or cannot be written."""
    if path.suffix.lower() != suffix:
        raise ValueError(f"cannot write {path}: its name must end in {suffix}")
    if not path.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: there is no folder {path.parent}")
    if path.is_dir():
        raise IsADirectoryError(f"cannot write {path}: it is a folder")


def write_atomically(path: Path, data: bytes | Iterable[bytes]) -> None:
    """Replace a file. Whatever happens, it holds either all of `data` or what it held before."""
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with draft.open("wb") as file:
            file.writelines([data] if isinstance(data, bytes) else data)
            file.flush()
            os.fsync(file.fileno())
        _replace(draft, path)
    except OSError as error:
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
