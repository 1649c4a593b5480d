"""The presets, one TOML file each."""

from pathlib import Path


def preset_files() -> dict[str, Path]:
    """Each preset's file, by name."""
    return {path.stem: path for path in sorted(Path(__file__).parent.glob("*.toml"))}
