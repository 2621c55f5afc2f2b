"""Runs the core compiled by numba or, where numba is absent or unwanted, as plain Python."""

import functools
import importlib.util
from collections.abc import Callable
from typing import Any

import numpy as np

from slayer_edge import messages
from slayer_edge.compiler import lowering
from slayer_edge.compiler.schema import Sizes
from slayer_edge.compiler.shortcuts import shorten
from slayer_edge.core.block import predict, track
from slayer_edge.core.spectrum import slide_spectrum_block
from slayer_edge.core.wear import watch
from slayer_edge.core.window import slide_levels_block
from slayer_edge.profiles import Profile, load_profile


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
    if not compiles(profile):
        return plain(function, sizes)
    from slayer_edge.compiler import jit

    return jit.compile_lazily(function)


def bound(
    function: Any, profile: Profile, sizes: Sizes, *arrays: np.ndarray
) -> Callable[[int, int], int]:
    """A kernel with its arrays filled in, which makes a call cheap. It still takes two integers."""
    if not compiles(profile):
        return functools.partial(_lowered(function, sizes), *(array.data for array in arrays))
    from slayer_edge.compiler import jit

    return functools.partial(jit.compile_for(function, *arrays, 0, 0), *arrays)


def plain(function: Any, sizes: Sizes | None) -> Callable[..., Any]:
    def run(*arguments: Any) -> Any:
        # Python indexes a memoryview several times faster than a numpy array.
        arguments = tuple(a.data if isinstance(a, np.ndarray) else a for a in arguments)
        return _lowered(function, sizes)(*arguments)

    return run


def warm_up(profile: "str | Profile", say: Callable[[str], None]) -> None:
    """Load the core's kernels now. If they must be compiled, `say` is told first."""
    if not compiles(load_profile(profile)):
        return
    from slayer_edge.compiler.jit import announcer, compile_for

    def arrays(*dtypes: str) -> list[np.ndarray]:
        return [np.zeros(0, dtype) for dtype in dtypes]

    usual, announcer.say = announcer.say, say
    try:
        outputs = arrays("i2", "f4", "?", "f4", "i8")
        compile_for(track, *arrays("i4", "f4", "f4", "f8", "i2"), *outputs, 0, 0)
        compile_for(predict, *arrays("i4", "f4", "f8", "f4"), False)
        compile_for(slide_levels_block, 0, 0, *arrays("f8", "f8"), 0, *arrays("f8"))
        compile_for(slide_spectrum_block, *arrays("i4", "f8", "f8", "f8", "f8"), 0, *arrays("f8"))
        compile_for(watch, *arrays("f8", "f8", "f8", "f8", "i2", "?", "f8", "f8"), 0)
    finally:
        announcer.say = usual


@functools.lru_cache(32)
def _lowered(root: Any, sizes: Sizes | None) -> Callable[..., Any]:
    """Each callee is lowered at its first call, so that a slow machine starts soon."""

    def define(function: Any) -> Callable[..., Any]:
        return lowering.define(shorten(lowering.lower(function, sizes)), function, namespace)

    def at_first_call(function: Any) -> Callable[..., Any]:
        return lambda *arguments: define(function)(*arguments)

    namespace: dict[str, Any] = {f.__name__: at_first_call(f) for f in lowering.reachable(root)}
    return define(root)
