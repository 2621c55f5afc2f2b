"""Runs the core compiled by numba or, where numba is absent or unwanted, as plain Python."""

import functools
import importlib.util
import inspect
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs

from slayer_edge import messages
from slayer_edge.core.block import track
from slayer_edge.core.spectrum import slide_spectrum_block
from slayer_edge.core.window import slide_levels_block
from slayer_edge.profiles import Profile, load_profile

COMPILING = "Compiling for this machine. This happens once, and takes about 15 s."
_CORE = sorted((Path(__file__).parents[1] / "core").glob("[a-z]*.py"))
# Taken as the core is imported, since an upgrade may replace the files while this runs.
_CORE_CHECKSUM = zlib.crc32(b"".join(path.read_bytes() for path in _CORE))


def compiles(profile: Profile) -> bool:
    return profile.numba and _has_numba()


@functools.cache
def _has_numba() -> bool:
    if importlib.util.find_spec("numba") is None:
        return False
    try:
        importlib.import_module("numba")
    except Exception as error:  # a numpy too new for it, or a library that does not load
        reason = str(error).partition("\n")[0].rstrip(".")
        messages.say(
            f"numba cannot be imported ({reason}), so this runs uncompiled and more slowly. "
            "Try: pip install --upgrade numba"
        )
        return False
    return True


def kernel(function: Callable[..., Any], profile: Profile) -> Callable[..., Any]:
    """Return `function`, ready to be called with numpy arrays and numbers."""
    return _compiled(function) if compiles(profile) else functools.partial(run_plain, function)


def run_plain(function: Callable[..., Any], *arguments: Any) -> Any:
    # Python indexes a memoryview several times faster than a numpy array.
    return function(*[a.data if isinstance(a, np.ndarray) else a for a in arguments])


def warm_up(profile: "str | Profile", say: Callable[[str], None]) -> None:
    """Load the kernels that `listen` needs. If they must be compiled, it says so first."""
    if compiles(load_profile(profile)):
        from slayer_edge.model.compiler import announcing

        with announcing(track, lambda: say(COMPILING)):
            types = ["i4", "f4", "i2", "f8", "i2", "i2", "f4", "?"]
            _compiled(track)(*(np.empty(0, dtype) for dtype in types), 0, 0)
        none, sizes = np.empty(0), np.zeros(2, np.int32)
        _compiled(slide_levels_block)(2, 1, none, none, 0, none)
        _compiled(slide_spectrum_block)(sizes, none, none, none, none, 0, none)


@functools.cache
def _compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    from slayer_edge.model.compiler import compile_lazily

    # The cache is named after the source, as numba misses a change in a file that is only called.
    checksum = zlib.crc32(Path(inspect.getfile(function)).read_bytes(), _CORE_CHECKSUM)
    cache = platformdirs.user_cache_path("slayer-edge") / f"{checksum:08x}"
    callees = [function.__module__, *(f"slayer_edge.core.{path.stem}" for path in _CORE)]
    return compile_lazily(function, callees, cache)
