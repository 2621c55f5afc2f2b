import gc
import os
import signal
import time
from collections import Counter

import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

from slayer_edge.compiler.engine import warm_up

settings.register_profile("quick", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("quick")


@pytest.fixture
def set_zone():
    """Moves this process, and those that it starts, to a time zone until the test ends."""
    with pytest.MonkeyPatch.context() as patch:

        def move(zone):
            patch.setenv("TZ", zone)
            time.tzset()

        yield move
    time.tzset()


def pytest_configure():
    """A shell's background job ignores Ctrl-C, and the commands under test would inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_sessionstart(session):
    """Compile once, before the workers start, so that no test waits for it."""
    if not hasattr(session.config, "workerinput"):
        warm_up("laptop", print)


def pytest_collection_finish():
    """By now the tests have imported their libraries."""
    threadpool_limits(1)  # idle threads of BLAS and OpenMP spin, and starve the other worker
    gc.freeze()  # or each full collection walks all those libraries' objects


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI installs every real part, so a skip there means that something went untested."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"Skipped in CI: {report.longrepr}"
    return report


def pytest_unconfigure(config):
    """After pytest's own summary, so that it is the last thing that a run says."""
    terminal = config.pluginmanager.get_plugin("terminalreporter")
    if terminal and not hasattr(config, "workerinput"):
        reasons = (r.longrepr[2].removeprefix("Skipped: ") for r in terminal.getreports("skipped"))
        skipped = Counter(reasons)
        for reason, count in skipped.items():
            terminal.line(f"Skipped {count}: {reason}")
        if skipped:
            terminal.line("On Debian, `make parts` installs all that they need.")
