import numpy as np
import pytest

from slayer_edge import Tracker
from slayer_edge.model.habits import overrule
from tests.appliances import history, labels
from tests.runtime.bench import Bench, World
from tests.runtime.harness import Cable, Listen, wait_until
from tests.runtime.mosquitto import Mosquitto, program
from tests.runtime.sites import RunningSite, make_template


@pytest.fixture(autouse=True)
def state_folder(tmp_path, monkeypatch):
    """Default state files go here, not into the user's own folder."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "xdg"))
    return tmp_path / "xdg" / "slayer-edge"


@pytest.fixture
def listen():
    started = []

    def start(*arguments, **options):
        started.append(Listen(*arguments, **options))
        return started[-1]

    yield start
    for run in started:
        run.process.kill()
        run.wait()


@pytest.fixture
def cable(tmp_path):
    made = []

    def make(name="sensor"):
        made.append(Cable(tmp_path / name))
        return made[-1]

    yield make
    for each in made:
        each.unplug()


@pytest.fixture
def broker(tmp_path):
    program("mosquitto")
    yield (broker := Mosquitto(tmp_path))
    broker.stop()


@pytest.fixture
def world(monkeypatch):
    return World(monkeypatch)


@pytest.fixture
def bench(world):
    made = []

    def make(*arguments, **settings):
        made.append(Bench(world, *arguments, **settings))
        return made[-1]

    yield make
    for each in made:
        each.close()


@pytest.fixture
def washer(tmp_path):
    """A plug that reports on change. A run takes 100 s to begin, and 600 s of pause to end."""
    times, watts, runs = history("washer", 3)
    tracker = Tracker("pi-zero-w", channels=["power"]).fit(watts, labels(times, runs), times)
    overrule(tracker.timing, tracker.summary(), "running", 600, 100)
    tracker.save(tmp_path / "washer.state")
    return tmp_path / "washer.state"


@pytest.fixture
def meter(tmp_path):
    """Calibrated with no times: off at 0 W, and running at 2,000."""
    watts = np.random.default_rng(0).normal(np.repeat([0, 2000], 100), np.repeat([1, 20], 100))
    tracker = Tracker("pi-zero-w", channels=["power"])
    tracker.fit(watts, np.repeat(["off", "running"], 100)).save(tmp_path / "meter.state")
    return tmp_path / "meter.state"


@pytest.fixture
def site(tmp_path):
    """Runs a configuration, beside which `pump.state` is a template."""
    made = []
    make_template(tmp_path / "pump.state")

    def run(text, name="site.toml"):
        (tmp_path / name).write_text(text)
        made.append(running := RunningSite(tmp_path / name))
        if "mqtt://" in text:
            wait_until(lambda: running.error or running.is_subscribed())
        return running

    yield run
    for each in made:
        each.stop()
