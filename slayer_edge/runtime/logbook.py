"""What a person asks in the morning: hours in each state, open requests, when groups were seen.

It lives in `tracker.notes`, so it is saved with the model. Counters only ever grow. Each class
lists those that are its own, so a merge joins two lists, and a rollback parts them again.
"""

from typing import Any

from slayer_edge.model.method import Event, Label
from slayer_edge.tracker import Tracker

KEPT_REQUESTS = 10
UNKNOWN = 0  # the counter of the time in no state


class Logbook:
    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker
        self._notes = notes = tracker.notes
        notes.setdefault("counters", [[0, 0.0]])  # samples and seconds
        notes.setdefault("classes", {})
        notes.setdefault("stay", {"since": None, "seconds": 0.0})
        notes.setdefault("requests", [])
        notes.setdefault("groups", {})
        self._state = tracker.state
        self._classes = tracker.classes
        self._strange: list[float] | None = None  # began, ended, seconds a sample
        self._unanswered = 0.0  # seconds since the last answer: a window takes many rows
        self._strange_goes_on = self._groups_may_differ = False
        for label in self._classes:
            self._counter(label)

    def count(self, samples: int, unknown: int, seconds: float, now: float) -> None:
        """Add a stretch that ends `now`, and has no event inside it."""
        counter = self._counter(self._state)
        counter[0] += samples
        counter[1] += seconds
        self._notes["stay"]["seconds"] += seconds
        self._unanswered += seconds
        self._groups_may_differ |= unknown > 0
        if 2 * unknown > samples:
            began = self._strange[0] if self._strange and self._strange_goes_on else now - seconds
            self._strange = [began, now, self._unanswered / samples]
        if samples:
            self._unanswered = 0.0
            self._strange_goes_on = 2 * unknown > samples

    def note(self, event: Event, now: float) -> None:
        if event["event"] == "state_changed":
            self._state = event["to"]
            self._notes["stay"] = {"since": now, "seconds": 0.0}
        elif event["event"] == "label_request":
            request = {key: value for key, value in event.items() if key != "event"}
            others = [old for old in self.requests if _subject(old) != _subject(request)]
            self._notes["requests"] = [*others, request | {"unix_time": now}][-KEPT_REQUESTS:]

    def review(self, *, taught: bool) -> None:
        """Catch up with the model, after a block of samples or an edit."""
        tracker = self._tracker
        self._state = tracker.state
        if tracker.classes != self._classes:
            self._follow_names(tracker.classes)
        if taught or self._groups_may_differ:
            self._follow_groups()
        if taught:  # a label answers every request, but for a group that is still unnamed
            self._notes["requests"] = [r for r in self.requests if "group" in r]

    def carry_on(self, before: "Logbook") -> None:
        """After a rollback, the time that has passed has still passed."""
        counters = before._notes["counters"]
        self._notes["counters"] = [*map(list, counters), *self._notes["counters"][len(counters) :]]
        self._notes["stay"] = dict(before._notes["stay"])

    @property
    def since(self) -> float | None:
        """The Unix time of the last change of state."""
        return self._notes["stay"]["since"]

    @property
    def stay_seconds(self) -> float:
        return self._notes["stay"]["seconds"]

    @property
    def requests(self) -> list[Event]:
        return self._notes["requests"]

    def totals(self) -> list[dict[str, Any]]:
        """For each class, and last for the time in none."""
        totals = []
        for label in [*self._tracker.classes, None]:
            self._counter(label)
            own = [UNKNOWN] if label is None else self._notes["classes"][str(label)]
            samples, seconds = map(
                sum, zip(*(self._notes["counters"][i] for i in own), strict=True)
            )
            totals.append({"state": label, "samples": samples, "seconds": round(seconds, 3)})
        return totals

    def groups(self) -> list[dict[str, Any]]:
        """The times are None for a group that formed outside `listen`."""
        unseen = {"first_seen": None, "last_seen": None, "seconds": None}
        return [
            {"id": group.id}
            | self._notes["groups"].get(str(group.id), unseen)
            | {"samples": group.samples, "readings": self._by_feature(group.centre)}
            for group in self._tracker.groups()
        ]

    def _by_feature(self, values: Any) -> dict[str, float]:
        in_units = self._tracker.windows.in_units(values).tolist()
        return dict(zip(self._tracker.features, in_units, strict=True))

    def _counter(self, label: Label | None) -> list[float]:
        counters, classes = self._notes["counters"], self._notes["classes"]
        if label is None:
            return counters[UNKNOWN]
        if str(label) not in classes:
            classes[str(label)] = [len(counters)]
            counters.append([0, 0.0])
        return counters[classes[str(label)][0]]

    def _follow_names(self, classes: list[Label]) -> None:
        """A label renames a class that was found without labels, in its place in the list."""
        owned = self._notes["classes"]
        for old, new in zip(self._classes, classes, strict=False):
            if old not in classes and new not in self._classes and str(old) in owned:
                owned[str(new)] = owned.pop(str(old)) + owned.get(str(new), [])
        for gone in set(owned) - set(map(str, classes)):
            del owned[gone]
        self._classes = classes
        for label in classes:
            self._counter(label)

    def _follow_groups(self) -> None:
        found = self._tracker.groups()
        ids = [str(group.id) for group in found]
        groups = {key: seen for key, seen in self._notes["groups"].items() if key in ids}
        if self._strange:
            began, ended, pace = self._strange
            for key, group in zip(ids, found, strict=True):
                new = {"first_seen": began, "last_seen": ended, "seconds": 0.0, "samples": 0}
                seen = groups.setdefault(key, new)
                if group.samples > seen["samples"]:
                    seen["seconds"] += pace * (group.samples - seen["samples"])
                    seen["last_seen"] = ended
                seen["samples"] = group.samples
        self._notes["groups"], self._groups_may_differ = groups, False
        self._notes["requests"] = [
            r for r in self.requests if "group" not in r or str(r["group"]) in ids
        ]


def _subject(request: Event) -> list[Any]:
    return [request.get(key) for key in ("reason", "group", "classes")]
