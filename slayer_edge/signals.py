"""Signal handlers that last for a `with` block."""

import contextlib
import signal
from collections.abc import Iterator, Mapping
from typing import Any


@contextlib.contextmanager
def handling(handlers: Mapping[int, Any]) -> Iterator[None]:
    before = {number: signal.signal(number, handler) for number, handler in handlers.items()}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
