"""Hardware profiles: the limits that a tracker must keep to on a device."""

import functools
import os
import tomllib
from dataclasses import MISSING, dataclass, fields
from pathlib import Path
from typing import Any

from slayer_edge import bundled
from slayer_edge.errors import SlayerError

_BUILTIN = bundled.folder("hw_profiles")
_RANGES = {
    "state_bytes": (256, 1 << 26),
    "clusters": (1, 256),
    "channels": (1, 512),
    "batch": (5, 200),
    "calibration_rows": (100, 100_000),
    "late_labels": (0, 1_000_000),
    "line_bytes": (32, 1 << 20),
    "clock_mhz": (0, 10_000),
    "heap_bytes": (1024, 1 << 40),
    "flash_bytes": (0, 1 << 40),
    "record_bytes": (0, 1 << 26),
}


@dataclass(frozen=True)
class Profile:
    """One device's limits. docs/profiles.md describes the keys."""

    name: str
    kind: str  # "gateway" or "board"
    state_bytes: int
    clusters: int
    channels: int
    heap_bytes: int
    batch: int = 20
    calibration_rows: int = 4096
    late_labels: int = 0
    line_bytes: int = 4096
    numba: bool = True
    second_opinion: bool = True
    march: str = ""
    clock_mhz: int = 0
    flash_bytes: int = 0
    record_bytes: int = 0
    description: str = ""
    source: str = ""

    @property
    def processor(self) -> str:
        """`march`, which in a state from before 0.6 overlooks the FPU of two boards."""
        is_outdated = self.march == "armv7m" and self.name in ("pico2", "pyboard")
        return "armv7emsp" if is_outdated else self.march

    def check(self, what: str, needed: int, allowed: int, remedy: str) -> None:
        """Refuse a model that needs more than this profile allows."""
        if needed > allowed:
            raise SlayerError(
                f"The model needs {needed} {what}, but profile '{self.name}' allows {allowed}. "
                f"{remedy}, or choose a larger profile."
            )


def builtin_profiles() -> list[Profile]:
    return [load_profile(name) for name in _builtin_names()]


def load_profile(profile: "str | os.PathLike[str] | Profile") -> Profile:
    """Load a built-in profile by its name, or a TOML file by its path."""
    if isinstance(profile, Profile):
        return profile
    name = str(profile)
    if is_builtin(name):
        return _parse(name.lower(), (_BUILTIN / f"{name.lower()}.toml").read_bytes())
    if not Path(name).is_file():
        raise SlayerError(
            f"There is no profile or file called {name!r}.{_hint(name, _builtin_names())} "
            f"Built in: {', '.join(_builtin_names())}."
        )
    return _parse(Path(name).stem, Path(name).read_bytes())


def is_builtin(name: str) -> bool:
    return name.lower() in _builtin_names()


@functools.cache
def _builtin_names() -> list[str]:
    return sorted(Path(f.name).stem for f in _BUILTIN.iterdir() if f.name.endswith(".toml"))


def _hint(word: str, known: list[str]) -> str:
    import difflib

    return "".join(f" Did you mean '{w}'?" for w in difflib.get_close_matches(word, known, n=1))


def _parse(name: str, data: bytes) -> Profile:
    try:
        table = {"name": name, **tomllib.loads(data.decode("utf-8-sig"))}
    except ValueError as error:
        raise SlayerError(f"Profile '{name}' is not TOML in UTF-8: {error}") from error
    return profile_from(table)


def profile_from(table: dict[str, Any]) -> Profile:
    """Check a table of keys and values, and make it a profile."""
    name = table["name"]
    types: dict[str, object] = {field.name: field.type for field in fields(Profile)}
    for key, value in table.items():
        if fault := _fault(key, value, types):
            raise SlayerError(f"Profile '{name}': {fault}")
    missing = [f.name for f in fields(Profile) if f.default is MISSING and f.name not in table]
    if missing:
        raise SlayerError(f"Profile '{name}' lacks {', '.join(missing)}.")
    return Profile(**table)


def _fault(key: str, value: object, types: dict[str, object]) -> str | None:
    if key not in types:
        return f"unknown key {key!r}.{_hint(key, list(types))}"
    if type(value) is not types[key]:
        wanted = {int: "a whole number", str: "text in quotes", bool: "true or false"}
        return f"{key} must be {wanted[types[key]]}, not {value!r}."  # type: ignore[index]
    if key in _RANGES and isinstance(value, int):
        least, most = _RANGES[key]
        if not least <= value <= most:
            return f"{key} must be from {least} to {most}, not {value}."
    if key == "kind" and value not in ("gateway", "board"):
        return f'kind must be "gateway" or "board", not {value!r}.'
    return None
