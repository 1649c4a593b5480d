"""Configurations from presets, files, task ids and dicts."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from evolution.experiments.config import Config
from evolution.experiments.presets import preset_files
from evolution.files import StrPath, blaming, read_toml
from evolution.settings import merged
from swarm_envs.errors import unknown
from swarm_envs.options import named, spelling
from swarm_envs.registry import task_ids

ConfigSource = Config | Mapping[str, Any] | StrPath


def load_config(source: ConfigSource, /, **settings: Any) -> Config:
    """The configuration of a preset, a TOML file, a task's id, a dict or a Config.

    `settings` override it, as in `generations=50, task={"n_robots": 5}`; keys may be dotted.
    """
    if isinstance(source, Config):
        return Config.create(merged(source.model_dump(mode="json"), settings))
    if isinstance(source, Mapping):
        return Config.create(merged(with_base(source), settings))
    if isinstance(source, str) and source in task_ids():
        return Config.create(merged({"task": source}, settings))
    if isinstance(source, str) and spelling(source) in preset_files():
        return Config.create(merged(_preset(source), settings))

    with settings_file(source, "preset or task", [*preset_files(), *task_ids()], settings) as table:
        return Config.create(merged(with_base(table), settings))


@contextmanager
def settings_file(
    source: StrPath, what: str, names: list[str], settings: Mapping[str, Any]
) -> Iterator[dict[str, Any]]:
    """A TOML file's table, to use while errors name the file. A bare word was meant as a name."""
    path = Path(source)
    if not path.is_file() and os.fspath(source) == path.name and path.suffix.lower() != ".toml":
        raise ValueError(unknown(what, path.name, names))
    with blaming(f"{path} with these settings" if settings else path):
        yield read_toml(path)


def _preset(name: object) -> dict[str, Any]:
    files = preset_files()
    return with_base(read_toml(files[named("preset", name, files)]))


def with_base(table: Mapping[str, Any]) -> dict[str, Any]:
    """A table over the preset that its key `base` names, if it has one."""
    own = dict(table)
    return merged(_preset(own.pop("base")) if "base" in own else {}, own)
