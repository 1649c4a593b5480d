"""Studies from presets, files and dicts."""

from collections.abc import Mapping
from typing import Any

from evolution.experiments.config import Config
from evolution.experiments.loading import settings_file, with_base
from evolution.experiments.presets import preset_files
from evolution.files import StrPath, blaming, read_toml
from evolution.settings import flattened, merged
from evolution.studies.plan import Plan, Table
from swarm_envs.errors import unknown
from swarm_envs.options import named, spelling

PlanSource = Plan | Mapping[str, Any] | StrPath

_NAMED = ("treatments", "tests")
_OWN = (*Plan.model_fields, "only", "base")


def load_study(source: PlanSource, /, **settings: Any) -> Plan:
    """The plan of a study's preset, a run's preset, a TOML file, a dict or a Plan.

    `settings` override it. Those of a run, such as `generations=50`, apply to every treatment.
    """
    if isinstance(source, Plan):
        return _plan(source.model_dump(mode="json"), settings)
    if isinstance(source, Mapping):
        return _plan(source, settings)
    presets = [*preset_files("studies"), *preset_files()]
    if isinstance(source, str) and spelling(source) in presets:
        return _plan({"base": source}, settings)
    with settings_file(source, "preset", presets, settings) as table:
        return _plan(table, settings)


def _plan(given: Mapping[str, Any], settings: Mapping[str, Any]) -> Plan:
    table, layers, files = _over({}, given), [settings], preset_files("studies")
    if (base := spelling(str(table.get("base")))) in files:  # the rest are then its settings
        del table["base"]
        table, layers = _over({}, read_toml(files[base])), [table, settings]
    forced: Table = {}
    for layer in layers:
        own = {key: value for key, value in layer.items() if key.partition(".")[0] in _OWN}
        table = _over(table, own)
        forced = merged(forced, {key: value for key, value in layer.items() if key not in own})
    known = [*_OWN, "sweep", *Config.model_fields]
    for key in (*table, *forced):
        if key not in known:
            raise ValueError(unknown("option", key, known))

    only = table.pop("only", None)
    common = {key: table.pop(key) for key in list(table) if key not in Plan.model_fields}
    treatments = table.get("treatments") or {str(common.get("base", "Run")): {}}
    if only is not None:
        chosen = {
            named("treatment", n, treatments) for n in (only if isinstance(only, list) else [only])
        }
        treatments = {name: own for name, own in treatments.items() if name in chosen}
    table["treatments"] = {}
    for name, own in treatments.items():
        with blaming(f"treatment {name!r}"):
            table["treatments"][name] = _treatment(merged(common, own), forced)
    return Plan.create(table)


def _treatment(table: Table, forced: Table) -> Table:
    whole = with_base(table)
    if "seed" not in table:
        whole.pop("seed", None)  # a preset's own
    swept = flattened(table["sweep"]) if isinstance(table.get("sweep"), Mapping) else {}
    # Setting a key that is swept leaves that one point of its sweep.
    narrowed = {f"sweep.{key}": [value] for key, value in flattened(forced).items() if key in swept}
    return merged(whole, narrowed, forced)


def _over(table: Table, changes: Mapping[str, Any]) -> Table:
    """As `merged`, except that the names of treatments and tests may have dots in them."""
    result = dict(table)
    for key, value in changes.items():
        section, dot, path = key.partition(".")
        if section not in _NAMED:
            sections = {name: result.pop(name) for name in _NAMED if name in result}
            result = merged(result, {key: value}) | sections
            continue
        entries = result[section] = dict(result.get(section, {}))
        if dot:
            known = (name for name in entries if f"{path}.".lower().startswith(f"{name}.".lower()))
            name = max(known, key=len, default=path.partition(".")[0])
            value = {name: {rest: value} if (rest := path[len(name) + 1 :]) else value}
        if not isinstance(value, Mapping):
            raise ValueError(f"{section} is a table of named tables, as in [{section}.NAME]")
        for name, own in value.items():
            if not isinstance(own, Mapping):
                raise ValueError(f"{section}.{name} must be a table of settings, not {own!r:.60}")
            entries[name] = merged(entries.get(name, {}), own)
    return result
