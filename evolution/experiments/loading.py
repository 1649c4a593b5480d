"""Configurations from presets, files, task ids and dicts."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from evolution.experiments.config import Config
from evolution.experiments.presets import preset_files
from evolution.files import StrPath, blaming, read_toml
from evolution.settings import merged
from swarm_envs.errors import unknown
from swarm_envs.options import spelling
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

    path = Path(source)
    if not path.is_file() and os.fspath(source) == path.name and path.suffix.lower() != ".toml":
        raise ValueError(unknown("preset or task", path.name, [*preset_files(), *task_ids()]))
    with blaming(f"{path} with these settings" if settings else path):
        return Config.create(merged(with_base(read_toml(path)), settings))


def _preset(name: object) -> dict[str, Any]:
    files = preset_files()
    if spelling(str(name)) not in files:
        raise ValueError(unknown("preset", name, files))
    return with_base(read_toml(files[spelling(str(name))]))


def with_base(table: Mapping[str, Any]) -> dict[str, Any]:
    """A table over the preset that its key `base` names, if it has one."""
    own = dict(table)
    return merged(_preset(own.pop("base")) if "base" in own else {}, own)
