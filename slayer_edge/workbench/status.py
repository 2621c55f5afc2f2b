"""Shows what a sensor has been doing: its state, its hours, its requests, groups and copies."""

import json
import shlex
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from rich.console import Console

from slayer_edge.errors import SlayerError
from slayer_edge.messages import printable, say
from slayer_edge.runtime import control
from slayer_edge.runtime.alarms import Alarm, Alarms, describe
from slayer_edge.runtime.keeper import unpack
from slayer_edge.runtime.logbook import Logbook
from slayer_edge.spans import when
from slayer_edge.storage.store import StateStore
from slayer_edge.tracker import Tracker
from slayer_edge.workbench import runs
from slayer_edge.workbench.describe import plain_console

PATIENCE_SECONDS = 10.0
SHOWN_READINGS = 6


@dataclass(frozen=True)
class Status:
    file: Path
    tracker: Tracker
    source: str | None = None  # of the listener that answered
    trouble: str | None = None
    saved: float | None = None  # when, if it was read from the file


def look_up(file: Path) -> Status:
    try:
        if reply := control.ask(StateStore(file).path, {}, PATIENCE_SECONDS):
            tracker = unpack(reply["model"]) or Tracker()
            return Status(file, tracker, reply["source"], reply["trouble"])
    except (control.NoAnswer, OSError):  # it is compiling, or the disk is full
        say("The listener cannot be asked just now, so this is its last save.")
    if not file.exists():
        raise SlayerError(f"There is no state file {file}.")
    return Status(file, Tracker.load(file), saved=file.stat().st_mtime)


def facts(status: Status) -> dict[str, Any]:
    logbook = Logbook(status.tracker)
    return {
        "listening": status.source is not None,
        "source": status.source,
        "trouble": status.trouble,
        "state": None if status.trouble else logbook.state,
        "since": logbook.since,
        "time_in_state": logbook.totals(),
        "label_requests": logbook.requests,
        "groups": logbook.groups(),
        "timing": status.tracker.timing.save(),
        "alarms": Alarms(status.tracker).facts()["alarms"],
    }


def show(status: Status, out: Console) -> None:
    found = facts(status)

    def block(title: str, lines: list[str]) -> None:
        for i, line in enumerate(lines):
            out.print(f"{'' if i else title:10}{printable(line)}")

    if status.saved is None:
        absent = f", but no samples are arriving ({status.trouble})" * bool(status.trouble)
        block("Listener", [f"running on {status.source}{absent}"])
    else:
        block("Listener", [f"none that you can reach; this was saved at {_when(status.saved)}"])
    if found["since"] is not None:
        state = _state(Logbook(status.tracker).state)
        title = "Now" if status.saved is None and not status.trouble else "Last"
        block(title, [f"{state}, since {_when(found['since'])}"])
    totals = [total for total in found["time_in_state"] if total["samples"] or total["seconds"]]
    block("Time in", [f"{_state(total['state'])}: {_amount(total)}" for total in totals])
    block("Patience", [*runs.patience(status.tracker.timing)])
    block("Alarms", [_alarm(alarm) for alarm in Alarms(status.tracker).book.listed])
    requests = found["label_requests"]
    block("Requests", [f"{_when(r['unix_time'])}  {r['message']}" for r in requests])
    for group in found["groups"]:
        block(f"Group {group['id']}", _describe(group, status.file))


def show_alarms(file: Path, *, as_json: bool) -> None:
    status, out = look_up(file), plain_console()
    alarms = Alarms(status.tracker)
    if as_json:
        out.print(json.dumps(alarms.facts() | {"listening": status.saved is None}))
        return
    book = alarms.book
    out.print(f"{'Rule':9}Raises an alarm when" if book.rules else "There are no rules.")
    for rule in book.rules:
        waits = " (there is no such class now)" * (rule.get("counter", 0) is None)
        out.print(printable(f"{rule['id']:9}{describe(rule)}{waits}"))
    out.print(f"The sensitivity is {book.sensitivity}.\n")
    for alarm in book.listed:
        out.print(printable(_alarm(alarm)))
    if any(not alarm["acknowledged"] for alarm in book.listed):
        out.print(printable(f"To acknowledge: slayer-edge alarms {shlex.quote(str(file))} ack"))
    if not book.listed:
        out.print("There are no alarms.")
    if status.saved is not None:
        out.print(f"No listener is watching. This was saved at {_when(status.saved)}.")


def _alarm(alarm: Alarm) -> str:
    end = "stands" if alarm["cleared"] is None else f"cleared {when(alarm['cleared'])}"
    end += ", acknowledged" * alarm["acknowledged"]
    return f"{alarm['reason']} since {when(alarm['since'])}, {end}: {alarm['message']}"


def show_copies(file: Path) -> None:
    store, out = StateStore(file), plain_console()
    copies = store.history.copies()
    if not copies:
        if not file.exists():
            raise SlayerError(f"There is no state file {file}.")
        out.print("There are no copies yet. `calibrate`, `listen` and each edit make them.")
        return
    out.print(f"{'Copy':21}{'Kept':18}{'Samples':>13}  Classes")
    for copy in copies:
        try:
            tracker = Tracker.load(copy.path)
            samples, classes = f"{tracker.samples:,}", ", ".join(map(str, tracker.classes))
        except FileNotFoundError:  # a listener has just dropped it
            continue
        except SlayerError:
            samples, classes = "", "(cannot be read)"
        out.print(printable(f"{copy.name:21}{copy.reason:18}{samples:>13}  {classes}"))


def _describe(group: dict[str, Any], file: Path) -> list[str]:
    seen = _amount(group)
    if group["first_seen"] is not None:
        seen += f", from {_when(group['first_seen'])} to {_when(group['last_seen'])}"
    readings = [f"{name} {value:.5g}" for name, value in group["readings"].items()]
    more = ["and more in --json"] * (len(readings) > SHOWN_READINGS)
    return [
        seen,
        ", ".join(readings[:SHOWN_READINGS] + more),
        f"To name it: slayer-edge label {shlex.quote(str(file))} NAME --group {group['id']}",
    ]


def _state(label: object) -> str:
    return "(unknown)" if label is None else str(label)


def _when(unix_time: float) -> str:
    return f"{datetime.fromtimestamp(unix_time):%Y-%m-%d %H:%M}"


def _amount(total: dict[str, Any]) -> str:
    seconds, samples = total["seconds"], f"{total['samples']:,} samples"
    if not seconds:
        return samples
    if seconds >= 3600:
        return f"{seconds / 3600:,.1f} h ({samples})"
    return (
        f"{seconds / 60:.0f} min ({samples})" if seconds >= 100 else f"{seconds:.0f} s ({samples})"
    )
