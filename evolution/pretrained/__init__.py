"""Controllers that come with the package, one file each."""

from pathlib import Path


def pretrained_files() -> dict[str, Path]:
    """Each controller's file, by name."""
    return {path.stem: path for path in sorted(Path(__file__).parent.glob("*.json"))}
