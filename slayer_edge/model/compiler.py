"""Compiles a function of the core, and all that it calls, with numba."""

import ast
import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numba
from numba.core import event
from numba.extending import intrinsic, register_jitable

from slayer_edge.messages import say
from slayer_edge.model import lowering
from slayer_edge.model.schema import Sizes

# Kernels allocate nothing, so they do without numba's reference counts.
_OUTER: Any = {"_nrt": False, "error_model": "numpy"}
_INNER: Any = _OUTER | {
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
}
_say_once = functools.cache(say)


def compile_lazily(root: Any, cache: Path) -> Callable[..., Any]:
    """If `root` takes a `Memory`, the result takes `ints` and `floats` in its place."""
    namespace: dict[str, Any] = {"__name__": root.__module__, "_pointer": _pointer}
    namespace |= {f.__name__: _callee(f) for f in lowering.reachable(root)[1:]}
    tree = lowering.lower(root, None)
    if lowering.uses_records(root):
        _read_sizes_first(tree)
    function = lowering.define(tree, root, namespace)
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
            if started.data["dispatcher"].py_func.__name__ == function.__name__:
                on_compile()

        def on_end(self, ended: Any) -> None:
            pass

    with event.install_listener("numba:compile", Announcer()):
        yield


@functools.cache
def _callee(function: Any) -> Callable[..., Any]:
    """Made once, so that entry points share what they have compiled."""
    namespace: dict[str, Any] = {"__name__": function.__module__}
    namespace |= {f.__name__: _callee(f) for f in lowering.reachable(function)[1:]}
    lowered = lowering.define(lowering.lower(function, None), function, namespace)
    return register_jitable(**_INNER)(lowered)


def _read_sizes_first(tree: ast.FunctionDef) -> None:
    """It also takes bare pointers to the two arrays, which spare a test at every index."""
    ints, floats, *sizes = lowering.context(None)
    del tree.args.args[2 : 2 + len(Sizes._fields)]
    lines = [f"{name} = {ints}[{i}] + 0" for i, name in enumerate(sizes)]
    lines += [f"{name} = _pointer({name})" for name in (ints, floats)]
    tree.body[:0] = ast.increment_lineno(ast.parse("; ".join(lines)), tree.lineno - 1).body


def _pointer_to(typing_context: Any, array: Any) -> Any:
    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.make_array(array)(context, builder, arguments[0]).data

    return numba.types.CPointer(array.dtype)(array), code


_pointer: Any = intrinsic(_pointer_to)
