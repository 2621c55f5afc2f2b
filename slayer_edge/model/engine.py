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
from slayer_edge.model import lowering
from slayer_edge.model.memory import Arrays
from slayer_edge.model.schema import Sizes
from slayer_edge.profiles import Profile, load_profile

COMPILING = "Compiling for this machine. This happens once, and takes a few seconds."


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


def kernel(function: Any, profile: Profile, sizes: Sizes | None = None) -> Callable[..., Any]:
    """Return `function`, ready to be called with numpy arrays and numbers.

    If it takes a `Memory`, give its sizes here, and call it with `ints` and `floats` in its place.
    """
    return _compiled(function) if compiles(profile) else plain(function, sizes)


def plain(function: Any, sizes: Sizes | None) -> Callable[..., Any]:
    def run(*arguments: Any) -> Any:
        # Python indexes a memoryview several times faster than a numpy array.
        arguments = tuple(a.data if isinstance(a, np.ndarray) else a for a in arguments)
        return (_lowered(function, sizes) if sizes else function)(*arguments)

    return run


def warm_up(profile: "str | Profile", say: Callable[[str], None]) -> None:
    """Load the kernels that `listen` needs. If they must be compiled, it says so first."""
    if compiles(load_profile(profile)):
        from slayer_edge.model.compiler import announcing

        with announcing(track, lambda: say(COMPILING)):
            empty = Arrays.empty(Sizes(1, 1, 1, 1))
            arrays = (np.zeros(0, dtype) for dtype in ["f4", "f8", "i2", "i2", "f4", "?", "f4"])
            _compiled(track)(empty.ints, empty.floats, *arrays, np.zeros(1, "i8"), 0, 0)
        none, sizes = np.empty(0), np.zeros(2, np.int32)
        _compiled(slide_levels_block)(2, 1, none, none, 0, none)
        _compiled(slide_spectrum_block)(sizes, none, none, none, none, 0, none)


@functools.lru_cache(32)
def _lowered(root: Any, sizes: Sizes) -> Callable[..., Any]:
    namespace: dict[str, Any] = {}
    for function in lowering.reachable(root):
        lowering.define(lowering.lower(function, sizes), function, namespace)
    return namespace[root.__name__]


@functools.cache
def _compiled(function: Any) -> Callable[..., Any]:
    from slayer_edge.model import assembly, compiler, schema

    # The cache is named after the source, as numba misses a change in a file that is only called.
    files = (
        Path(inspect.getfile(part)) for part in (function, lowering, schema, assembly, compiler)
    )
    sources = [*sorted(lowering.SOURCES.values()), *(file.read_bytes() for file in files)]
    cache = platformdirs.user_cache_path("slayer-edge") / f"{zlib.crc32(b''.join(sources)):08x}"
    return compiler.compile_lazily(function, cache)
