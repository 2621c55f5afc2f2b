"""`demo --page`: the page of `serve`, on a virtual site that lasts as long as the command."""

import contextlib
import signal
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path

import click

from slayer_edge.runtime.listener import Listener
from slayer_edge.runtime.outputs.base import Output
from slayer_edge.signals import handling
from slayer_edge.web.server import Server
from slayer_edge.web.site import site_app
from slayer_edge.workbench.demo import ready_profile
from slayer_edge.workbench.demo_site import DemoSite

TRY = """\
Its machines are virtual, and all that you change is forgotten. Things to try:
  sump-pump is blocked: acknowledge its alarm, or edit its rules.
  cooling-pump is running dry, as it did yesterday: name that unknown stretch, then undo it.
  exhaust-fan has a wearing bearing: see which band rose.
Ctrl-C ends it."""


class Invitation(Output):
    """Prints the address once every sensor has its listener."""

    def __init__(self, listener: Listener, address: str) -> None:
        self._listener, self._address, self._is_due = listener, address, True

    def tick(self, now: float) -> None:
        if self._is_due and all(station.started for station in self._listener.stations):
            self._is_due = False
            click.echo(f"Open {self._address}\n{TRY}")


def show_site(seed: int, port: int | None) -> None:
    with _noting_signals() as stopped, tempfile.TemporaryDirectory(prefix="slayer-edge-") as name:
        folder = Path(name)
        with Server(site_app([folder]), port) as server:
            click.echo("Making four days of a small site.", err=True)
            site = DemoSite(folder, ready_profile(), seed)
            for unit in site.units:
                if stopped.is_set():
                    return
                site.make_past(unit)
            with site.listener() as listener, listener.stopping_on_signals():
                if stopped.is_set():
                    listener.stop()
                listener.run([Invitation(listener, server.address)])


@contextlib.contextmanager
def _noting_signals() -> Iterator[threading.Event]:
    """So that none of them ends the program while its folder is there."""
    stopped = threading.Event()
    numbers = [getattr(signal, n) for n in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, n)]
    heeded = [n for n in numbers if n == signal.SIGINT or signal.getsignal(n) != signal.SIG_IGN]
    with handling(dict.fromkeys(heeded, lambda *_: stopped.set())):
        yield stopped
