"""Compiles a function of the core, and all that it calls, with numba."""

import ast
import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numba
from numba.core import cgutils, event
from numba.extending import intrinsic, register_jitable

from slayer_edge.messages import say
from slayer_edge.model import lowering
from slayer_edge.model.assembly import DOUBLE, INT, SINGLE, Array, Assembly

# Kernels allocate nothing, so they do without numba's reference counts.
_OPTIONS: Any = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_say_once = functools.cache(say)


def compile_lazily(root: Any, cache: Path) -> Callable[..., Any]:
    """If `root` takes a `Memory`, the result takes `ints` and `floats` in its place."""
    function = _entry(root) if root.__module__.startswith(lowering.CORE) else _ordinary(root)
    # numba reads this as it wraps a function; other users of numba keep their own setting.
    config: Any = numba.config
    usual, config.CACHE_DIR = config.CACHE_DIR, str(cache)
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # nowhere to keep a cache, as for a system user with no home
        _say_once(
            f"Cannot write to {cache.parent}, so this compiles at every start. "
            "Set XDG_CACHE_HOME to a folder that can be written."
        )
        return numba.njit(**_OPTIONS)(function)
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


def _ordinary(root: Any) -> Any:
    """A function from outside the core is left to numba, as are those beside it that it calls."""
    for function in lowering.reachable(root)[1:]:
        register_jitable(**_OPTIONS)(function)
    return root


def _entry(root: Any) -> Any:
    """What numba sees of a function of the core: one that hands its arguments to the assembly."""
    sizes = lowering.context(None)[2:]
    names = ", ".join(name for name in lowering.parameters(root, None) if name not in sizes)
    has_model = lowering.uses_records(root)

    def write(context: Any, builder: Any, signature: Any, packed: Any) -> Any:
        values = []
        for kind, value in zip(
            signature.args[0], cgutils.unpack_tuple(builder, packed[0]), strict=True
        ):
            if isinstance(kind, numba.types.Array):
                array = context.make_array(kind)(context, builder, value)
                value = Array(array.data, array.nitems)
            values.append(value)
        if has_model:
            at = (builder.gep(values[0].start, [INT(i)]) for i in range(len(sizes)))
            values[2:2] = map(builder.load, at)
        # A model is kept in single precision, as on a board. A window's sums are not.
        return Assembly(builder.module, SINGLE if has_model else DOUBLE).call(builder, root, values)

    def typed(typing_context: Any, kinds: Any) -> Any:
        return numba.types.int64(kinds), write

    tree: Any = ast.parse(f"def {root.__name__}({names}): return run(({names},))").body[0]
    return lowering.define(tree, root, {"__name__": root.__module__, "run": intrinsic(typed)})
