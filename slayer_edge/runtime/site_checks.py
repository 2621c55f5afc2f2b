"""What is wrong with a site that its file alone cannot show. Each raises a SlayerError."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from slayer_edge.errors import SlayerError
from slayer_edge.profiles import load_profile
from slayer_edge.runtime.plan import Fleet, Sensor, Site, is_folder
from slayer_edge.runtime.switchboard import Switchboard


def check_site(site: Site, switchboard: Switchboard, most_sensors: int) -> None:
    if len(site.sensors) > most_sensors:
        raise SlayerError(
            f"There are {len(site.sensors):,} sensors, and open files for only {most_sensors:,}. "
            "Allow more, with `ulimit -n` or LimitNOFILE."
        )
    switchboard.renew_logins()
    checked: set[object] = set()
    for entry in site.entries:
        settings = entry.settings
        with _at(entry, "source" if isinstance(entry, Sensor) else "each"):
            switchboard.check(entry.source, settings.access)
        with _at(entry, "state"):
            _check_state(entry)
        model = (
            entry.start_from,
            settings.profile,
            settings.method,
            settings.window,
            settings.batch_size,
        )
        if model not in checked:
            checked.add(model)
            with _at(entry, "profile"):
                load_profile(settings.profile or "laptop")
            with _at(entry, "start_from"):
                _check_template(entry)


def _check_state(entry: Sensor | Fleet) -> None:
    from slayer_edge.runtime import tracker_factory
    from slayer_edge.storage.state_file import DamagedState

    if entry.state is None:
        return
    folder = entry.state if is_folder(entry.state) else os.path.dirname(entry.state)
    os.makedirs(folder, exist_ok=True)
    if isinstance(entry, Fleet) and not os.access(folder, os.W_OK):
        raise SlayerError(f"You may not write to {folder}. Name another folder.")
    settings = entry.settings
    if settings.profile or settings.method or settings.window or settings.batch_size:
        saved = (
            Path(folder).glob("*.state") if isinstance(entry, Fleet) else [entry.state_path(None)]
        )
        if path := next(iter(saved), None):
            with contextlib.suppress(DamagedState, OSError):  # that is one sensor's own trouble
                tracker_factory.load(settings, path)


def _check_template(entry: Sensor | Fleet) -> None:
    from slayer_edge.runtime.trial import copy_template

    if entry.start_from:
        copy_template(entry.settings, Path(entry.start_from))


@contextlib.contextmanager
def _at(entry: Sensor | Fleet, key: str) -> Iterator[None]:
    name = entry.name if isinstance(entry, Sensor) else entry.source
    try:
        yield
    except SlayerError as error:
        raise SlayerError(f"The sensor {name}, {key}: {error}") from None
    except OSError as error:
        raise SlayerError(
            f"The sensor {name}, {key}: {error.filename}: {error.strerror}."
        ) from None
