"""`--import`: the only way in which a command loads a user's code."""

import contextlib
import importlib
import importlib.util
import sys
import traceback
from pathlib import Path


def import_user_code(name: str) -> None:
    """Import a file, or a module from the present folder or the environment."""
    # What it prints must not end up among the results of `--json`.
    with contextlib.redirect_stdout(sys.stderr):
        try:
            if name.lower().endswith(".py"):
                _import_file(Path(name).resolve(strict=True))
            else:
                sys.path.append(str(Path.cwd()))
                importlib.import_module(name)
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            own = [f for f in frames if f.name == "<module>"][:1]
            place = "".join(f", line {frame.lineno}" for frame in own)
            raise ValueError(f"--import {name}{place}: {type(error).__name__}: {error}") from error


def _import_file(path: Path) -> None:
    sys.path.append(str(path.parent))  # for the modules beside it
    if loaded := sys.modules.get(path.stem):
        if getattr(loaded, "__file__", None) == str(path):
            return
        raise ImportError(f"a module named {path.stem!r} exists already, so rename the file")
    spec = importlib.util.spec_from_file_location(path.stem, path)
    assert spec is not None
    module = sys.modules[path.stem] = importlib.util.module_from_spec(spec)
    # Python's own cache would miss an edit of the same length within the same second.
    exec(compile(path.read_bytes(), str(path), "exec"), vars(module))
