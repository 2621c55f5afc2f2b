"""Compiles plain functions, and the core that they call, with numba. The source stays as it is."""

import functools
import importlib
import inspect
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numba
from numba.core import event
from numba.extending import intrinsic, overload, register_jitable

from slayer_edge.core.block import bare
from slayer_edge.messages import say

# Kernels allocate nothing, so they do without numba's reference counts.
_OUTER: Any = {"_nrt": False, "error_model": "numpy"}
_INNER: Any = _OUTER | {
    "forceinline": True,
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
}
_say_once = functools.cache(say)


def compile_lazily(
    function: Callable[..., Any], callees: Iterable[str], cache: Path
) -> Callable[..., Any]:
    """`callees` names the modules whose functions it may call."""
    for name in callees:
        _register(name)
    # numba reads this as it wraps a function; other users of numba keep their own setting.
    config: Any = numba.config
    usual, config.CACHE_DIR = config.CACHE_DIR, str(cache)
    try:
        return numba.njit(cache=True, **_OUTER)(function)
    except RuntimeError:  # nowhere to keep a cache, as for a system user with no home
        _say_once(
            f"Cannot write to {cache.parent}, so this compiles at every start. "
            "Set XDG_CACHE_HOME to a folder that can be written."
        )
        return numba.njit(**_OUTER)(function)
    finally:
        config.CACHE_DIR = usual


@contextmanager
def announcing(function: Callable[..., Any], on_compile: Callable[[], None]) -> Iterator[None]:
    """Call `on_compile` if `function` turns out not to be in the cache."""

    class Announcer(event.Listener):
        def on_start(self, started: Any) -> None:
            if started.data["dispatcher"].py_func is function:
                on_compile()

        def on_end(self, ended: Any) -> None:
            pass

    with event.install_listener("numba:compile", Announcer()):
        yield


@functools.cache
def _register(name: str) -> None:
    for _, function in inspect.getmembers(importlib.import_module(name), inspect.isfunction):
        if function.__module__ == name and function is not bare:
            register_jitable(**_INNER)(function)


def _pointer_to(typing_context: Any, array: Any) -> Any:
    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.make_array(array)(context, builder, arguments[0]).data

    return numba.types.CPointer(array.dtype)(array), code


_pointer: Any = intrinsic(_pointer_to)
overload(bare, strict=False, jit_options=_INNER)(lambda array: lambda array: _pointer(array))
