"""How a command reaches the listener that holds a state: by files in a folder beside that state.

The folder gets its permissions from the state, so it admits only those who may write the model.
A request belongs to whoever deletes it: the listener to carry it out, or its sender to give up.
"""

import contextlib
import json
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

from slayer_edge.errors import SlayerError
from slayer_edge.storage.access import access_of, is_guest
from slayer_edge.storage.files import make_folder
from slayer_edge.storage.lock import control_folder, is_listening, listener_lock

Message = dict[str, Any]
POLL_SECONDS = 0.1
BELL = "post.bell"  # a file that says to look at once, which is cheaper to test for than a request
LARGEST_REQUEST = 1 << 16
UNCLAIMED_SECONDS = 600.0


class NoAnswer(SlayerError):
    """A listener is running, but did not take the request."""


class Mailbox:
    """The listener's end, open inside a `with` block. The caller holds the state's lock."""

    def __init__(self, state: Path) -> None:
        self._state, self._folder = state, control_folder(state)
        self._bell = str(self._folder / BELL)
        self._access: object = None
        self._is_open = False
        self._is_guest = is_guest(state)  # then the folder is for the owner's listener
        self._next_poll = 0.0
        self._open = contextlib.ExitStack()

    def __enter__(self) -> Self:
        if not self._is_guest:
            self._make()
        return self

    def __exit__(self, *exception: object) -> None:
        self._is_open = False
        self._open.close()

    @property
    def has_post(self) -> bool:
        return self._is_open and os.access(self._bell, os.F_OK)

    def serve(self, answer: Callable[[Message], Message], now: float) -> None:
        if now < self._next_poll or self._is_guest:
            return
        self._next_poll = now + POLL_SECONDS
        with contextlib.suppress(OSError):  # the sender sees that there was no answer
            if not (self._is_open and os.access(self._folder, os.F_OK)):
                self._make()
            trusted = self._follow_access()
            if BELL in (names := os.listdir(self._folder)):
                os.unlink(self._bell)
                names = os.listdir(self._folder)
            for name in sorted(names):
                if name.endswith(".ask"):
                    self._reply(self._folder / name, answer, trusted)

    def _follow_access(self) -> bool:
        """False if others could post requests under permissions that have now changed."""
        if (access := access_of(self._state)) == self._access:
            return True
        before = self._folder.stat()
        make_folder(self._folder, self._state, for_readers=False)
        self._access = access
        return not before.st_mode & 0o077

    def _make(self) -> None:
        self._open.close()
        self._is_open, self._access = False, access_of(self._state)
        if self._folder.exists():
            for leftover in self._folder.iterdir():  # by name, in case the folder is not ours
                if leftover.suffix in (".ask", ".reply", ".part", ".lock", ".bell"):
                    leftover.unlink(missing_ok=True)
            self._folder.rmdir()
        make_folder(self._folder, self._state, for_readers=False)
        self._open.callback(_remove, self._folder)
        self._open.enter_context(listener_lock(self._state, os.O_CREAT))
        self._is_open = True

    def _reply(self, path: Path, answer: Callable[[Message], Message], trusted: bool) -> None:
        with open(path, "rb") as file:
            text = file.read(LARGEST_REQUEST)
        path.unlink()
        try:
            request = json.loads(text)
            if request and not trusted:  # an empty one only looks
                raise SlayerError("The state's permissions have just changed. Try again.")
            reply = answer(request)
        except (SlayerError, OSError) as error:
            reply = {"error": str(error)}
        except (ValueError, LookupError, TypeError):
            reply = {"error": "The listener does not know this request. Restart it."}
        _post(path.with_suffix(".reply"), reply)
        for old in self._folder.glob("*.reply"):  # left by senders that were killed
            if time.time() - old.stat().st_mtime > UNCLAIMED_SECONDS:
                old.unlink()


def ask(state: Path, request: Message, patience: float) -> Message | None:
    """The listener's reply, or None if there is no listener that we may talk to."""
    folder = control_folder(state)
    path = folder / f"{time.time_ns()}-{os.urandom(4).hex()}.ask"
    reply, deadline = path.with_suffix(".reply"), time.monotonic() + patience
    if not is_listening(state):
        return None
    try:
        _post(path, request)
    except FileNotFoundError:
        return None  # it has just stopped
    try:
        with contextlib.suppress(OSError):  # it looks every few seconds in any case
            (folder / BELL).touch()
        while not reply.exists():
            listening = is_listening(state)
            if (not listening or time.monotonic() > deadline) and _withdraw(path):
                if not listening:
                    return None
                raise NoAnswer(
                    f"The listener that holds {state} did not answer in {patience:.0f} s, and "
                    "nothing was changed. It may be compiling, or stopped with Ctrl-Z."
                )
            if not (listening or reply.exists()) or time.monotonic() > deadline + patience:
                raise NoAnswer(
                    "The listener stopped before it answered. `slayer-edge rollback` lists a new "
                    "copy if it had begun; `slayer-edge inspect` shows the model as it is."
                )
            time.sleep(0.02)
        answer = json.loads(reply.read_bytes())
    finally:
        _withdraw(path)
        _withdraw(reply)
    if "error" in answer:
        raise SlayerError(answer["error"])
    return answer


def _remove(folder: Path) -> None:
    import shutil  # late, as it brings three compressors into a small gateway's memory

    shutil.rmtree(folder, ignore_errors=True)


def _post(path: Path, message: Message) -> None:
    """Whole or not at all. It is not synced, so it seldom reaches the disk."""
    part = path.with_suffix(".part")
    try:
        with open(part, "x") as file:
            if os.name == "posix":
                with contextlib.suppress(PermissionError):
                    os.fchmod(file.fileno(), 0o644)  # whatever the umask: the folder is the guard
            json.dump(message, file)
        part.replace(path)
    finally:
        _withdraw(part)


def _withdraw(path: Path) -> bool:
    try:
        path.unlink()
    except OSError:
        return False
    return True
