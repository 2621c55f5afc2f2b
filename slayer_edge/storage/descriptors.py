"""Room for the locks of thousands of states, each of which is an open file."""

import contextlib
import os
import sys

LOCKS_A_STATE = 2
SELECTABLE = 1024  # select(), which paho and pyserial use, takes no descriptor from here on
SPARE = 200


def room_for_states() -> int:
    """Allow as many open files as we may. Returns how many states that is enough for."""
    if sys.platform == "win32":
        return (8192 - SPARE) // LOCKS_A_STATE
    import resource

    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    with contextlib.suppress(ValueError, OSError):
        wanted = 1 << 16 if most == resource.RLIM_INFINITY else most
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, most))
    allowed = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return (allowed - (SELECTABLE if allowed > 2 * SELECTABLE else SPARE)) // LOCKS_A_STATE


def out_of_the_way(descriptor: int) -> int:
    """The same file by a high number, if there is one, so that the low ones stay free."""
    if sys.platform == "win32":
        return descriptor
    import fcntl

    try:
        high = fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, SELECTABLE)
    except OSError:
        return descriptor
    os.close(descriptor)
    return high
