"""Compiles a function, and all that it calls, with numba, and keeps the result in a cache."""

import ast
import functools
import inspect
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba.core import cgutils, event
from numba.extending import intrinsic, register_jitable

from slayer_edge.compiler import assembly, lowering, schema
from slayer_edge.compiler.assembly.arithmetic import DOUBLE, INT, SINGLE
from slayer_edge.compiler.assembly.functions import Array, Assembly
from slayer_edge.core.block import RARE
from slayer_edge.messages import say

COMPILING = "Compiling for this machine. This happens once, and takes a few seconds."
# Kernels allocate nothing, so they do without numba's reference counts.
_OPTIONS: Any = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_SIZES = lowering.context(None)[2:]
_say_once = functools.cache(say)


class _Announcer(event.Listener):
    """Speaks before the first kernel that turns out not to be in the cache."""

    def __init__(self) -> None:
        self.kernels: list[Any] = []
        self.say: Callable[[str], None] = say
        self.has_spoken = False

    def on_start(self, started: Any) -> None:
        if not self.has_spoken and started.data["dispatcher"] in self.kernels:
            self.say(COMPILING)
            self.has_spoken = True

    def on_end(self, ended: Any) -> None:
        pass


announcer = _Announcer()
event.register("numba:compile", announcer)


@functools.cache
def compile_lazily(root: Any) -> Any:
    """If `root` takes a `Memory`, the result takes `ints` and `floats` in its place."""
    function = _entry(root) if root.__module__.startswith(lowering.CORE) else _ordinary(root)
    cache = _cache_for(root)
    # numba reads this as it wraps a function; other users of numba keep their own setting.
    config: Any = numba.config
    usual, config.CACHE_DIR = config.CACHE_DIR, str(cache)
    try:
        kernel = numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # nowhere to keep a cache, as for a system user with no home
        _say_once(
            f"Cannot write to {cache.parent}, so this compiles at every start. "
            "Set XDG_CACHE_HOME to a folder that can be written."
        )
        kernel = numba.njit(**_OPTIONS)(function)
    finally:
        config.CACHE_DIR = usual
    announcer.kernels.append(kernel)
    return kernel


def compile_for(root: Any, *arguments: Any) -> Callable[..., Any]:
    """For arguments of just these types, which saves working them out at each call."""
    return compile_lazily(root).compile(tuple(map(numba.typeof, arguments)))


def _cache_for(root: Any) -> Path:
    """Named after the source, as numba misses a change in a file that is only called."""
    files = [*map(inspect.getfile, (root, lowering, schema)), __file__]
    files += sorted(map(str, Path(inspect.getfile(assembly)).parent.glob("*.py")))
    sources = [*sorted(lowering.SOURCES.values()), *(Path(file).read_bytes() for file in files)]
    return platformdirs.user_cache_path("slayer-edge") / f"{zlib.crc32(b''.join(sources)):08x}"


def _ordinary(root: Any) -> Any:
    """A function from outside the core is left to numba, as are those beside it that it calls."""
    for function in lowering.reachable(root)[1:]:
        register_jitable(**_OPTIONS)(function)
    return root


def _entry(root: Any) -> Any:
    """What numba sees of a function of the core: one that hands its arguments to the assembly."""
    names = ", ".join(name for name in lowering.parameters(root, None) if name not in _SIZES)

    def write(context: Any, builder: Any, signature: Any, packed: Any) -> Any:
        values = cgutils.unpack_tuple(builder, packed[0])
        for i, kind in enumerate(signature.args[0]):
            if isinstance(kind, numba.types.Array):
                array = context.make_array(kind)(context, builder, values[i])
                values[i] = Array(array.data, array.nitems)
        if lowering.uses_records(root):
            return _call_on_model(builder, root, values)
        return Assembly(builder.module, DOUBLE).call(builder, root, values)

    def typed(typing_context: Any, kinds: Any) -> Any:
        return numba.types.int64(kinds), write

    tree: Any = ast.parse(f"def {root.__name__}({names}): return run(({names},))").body[0]
    return lowering.define(tree, root, {"__name__": root.__module__, "run": intrinsic(typed)})


def _call_on_model(builder: Any, root: Any, values: list[Any]) -> Any:
    """In single precision, as a model is kept and as a board works."""
    ints, floats, *others = values
    sizes = [builder.load(builder.gep(ints.start, [INT(i)])) for i in range(len(_SIZES))]
    return Assembly(builder.module, SINGLE, RARE).call(
        builder, root, [ints, floats, *sizes, *others]
    )
