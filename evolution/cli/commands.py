"""The commands, each a thin layer over the Python call of the same name."""

import json
from pathlib import Path
from typing import Any

import click

import evolution
from evolution.cli.importing import import_user_code
from evolution.cli.interrupts import Interrupts
from evolution.experiments.presets import preset_files

_PATH = click.Path(path_type=Path)


def _settings(context: click.Context, option: click.Parameter, texts: list[str]) -> dict[str, Any]:
    from evolution.settings import parse_settings

    settings = parse_settings(texts)
    # Settings become keywords of the Python call, where these would be taken for its own.
    arguments = {"progress", "executor", *(str(other.name) for other in context.command.params)}
    for key in settings:
        if key in arguments - {"seed"}:
            raise ValueError(f"{key!r} is no setting; see `{context.command_path} --help`")
    return settings


def _imports(context: click.Context, option: click.Parameter, names: list[str]) -> None:
    for name in names:
        import_user_code(name)


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


_set = click.option(
    "--set",
    "settings",
    metavar="KEY=VALUE",
    multiple=True,
    callback=_settings,
    help="Change a setting, such as task.sensor_noise=0.1. May be repeated.",
)
_import = click.option(
    "--import",
    metavar="MODULE|FILE.py",
    multiple=True,
    callback=_imports,
    expose_value=False,
    help="Load your own task first. May be repeated.",
)
_workers = click.option(
    "--workers", type=int, help="Threads to simulate on.  [default: one for each core]"
)
_physics = click.option("--physics", metavar="pymunk|compiled", help="[default: pymunk]")
_test_seed = click.option("--seed", type=int, help="Picks the test trials.  [default: 0]")


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="swarm-evo")
def cli() -> None:
    """Evolve, score and watch controllers for robot swarms."""


@cli.command()
@click.option("--out", type=_PATH, help="The folder.  [default: demo, or a new one like demo-2]")
@_workers
def demo(out: Path | None, workers: int | None) -> None:
    """Evolve a swarm that gathers, and write a GIF and a plot."""
    result = evolution.demo(out, workers=workers)
    click.echo(f"{result}: see swarm.gif and curve.png")


@cli.command(epilog="\b\nPresets:\n  " + "\n  ".join(preset_files()))
@click.argument("config", metavar="PRESET|FILE.toml|TASK")
@click.option("--out", type=_PATH, required=True, help="The run's folder.")
@click.option("--seed", type=int, help="Decides the whole run.  [default: the configuration's]")
@_set
@_workers
@click.option("--device", type=click.Choice(["cpu", "cuda"]), help="To evolve on.  [default: cpu]")
@click.option("--cluster", metavar="ADDRESS", help="A Dask scheduler, to evolve on its workers.")
@_import
@click.pass_obj
def run(
    interrupts: Interrupts, config: str, out: Path, settings: dict[str, Any], **options: Any
) -> None:
    """Evolve a controller, and test it on both physics.

    The same command again resumes the run, and a higher `generations` extends it.
    """
    interrupts.advice = f"Stopped. To resume the run in {out}, give the same command again."
    click.echo(evolution.run(config, out=out, **settings | _given(**options)))


@cli.command()
@click.argument("controller", metavar="DIR|FILE.json")
@click.option("--trials", type=int, help="Episodes to play.  [default: 100]")
@_test_seed
@_physics
@_set
@_workers
@_import
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with every trial's score.")
def evaluate(controller: str, settings: dict[str, Any], as_json: bool, **options: Any) -> None:
    """Score a controller on fresh trials.

    Sensor noise and Genome Variations are off unless you set them.
    """
    scores = evolution.evaluate(controller, progress=True, **settings | _given(**options))
    click.echo(json.dumps(scores.to_json()) if as_json else scores)


@cli.command()
@click.argument("controller", metavar="DIR|FILE.json")
@click.option("--video", type=_PATH, metavar="OUT.gif|OUT.mp4", help="Record, with no window.")
@click.option("--every", type=int, help="Steps to a video's frame.  [default: for 300 frames]")
@click.option("--size", type=int, help="Side of the picture in pixels.  [default: 720]")
@click.option("--sensors", is_flag=True, help="Draw the sectors that sense something.")
@click.option("--trial", type=int, help="Which of `evaluate`'s trials, from 0.  [default: 0]")
@_test_seed
@_physics
@_set
@_import
def watch(controller: str, settings: dict[str, Any], **options: Any) -> None:
    """Show an episode in a window, or record it."""
    click.echo(evolution.watch(controller, **settings | _given(**options)))
