import pytest

from tests.runtime.harness import Cable, Listen
from tests.runtime.mosquitto import Mosquitto, program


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
