"""Finds the folders at the top of the repository, which a wheel carries inside the package."""

from pathlib import Path


def folder(name: str) -> Path:
    package = Path(__file__).parent
    return package / name if (package / name).is_dir() else package.parent / name
