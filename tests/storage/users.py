"""Does things as another user. Only root can, so anyone else does them as themselves."""

import contextlib
import os
import pickle
import signal
import tempfile
import traceback
from pathlib import Path

import pytest

IS_ROOT = os.geteuid() == 0
OWNER, READER = (61_001, 61_002) if IS_ROOT else (os.geteuid(),) * 2


@pytest.fixture
def folder():
    """The service's own, which others may read. pytest's folders are closed to them."""
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o755)
        give(name, OWNER)
        yield Path(name).resolve()


def give(path, user):
    if IS_ROOT:
        os.chown(path, user, user)


@contextlib.contextmanager
def doing(user, action):
    """Yields what `action` returns in a child process, which lives on until the block ends."""
    read, write = os.pipe()
    if not (child := os.fork()):
        try:
            if IS_ROOT:
                os.setgroups([])
                os.setgid(user)
                os.setuid(user)
            os.write(write, pickle.dumps((action(), None)))
        except BaseException:
            os.write(write, pickle.dumps((None, traceback.format_exc())))
        finally:
            os.close(write)
            signal.pause()
            os._exit(0)
    os.close(write)
    try:
        with open(read, "rb") as pipe:
            result, error = pickle.loads(pipe.read())
        assert not error, error
        yield result
    finally:
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)


def done_by(user, action):
    with doing(user, action) as result:
        return result
