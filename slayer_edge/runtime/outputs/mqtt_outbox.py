"""What one sensor, or the gateway, has yet to publish."""

from collections import deque
from collections.abc import Callable

Message = tuple[str, str, bool]  # topic, payload, and whether it is retained


class Outbox:
    """Holds the latest payload of each retained topic, so that none is ever lost to a full queue.

    `wake` is called when there is something to take.
    """

    def __init__(self, topic: str, wake: Callable[["Outbox"], None]) -> None:
        self.topic = topic
        self.is_online = False
        self.queue: deque[Message] = deque()  # of which each counts, and not only the latest
        self.denied: dict[str, str] = {}  # why the broker refused a topic
        self.restatements = 0
        self._wake = wake
        self._retained: dict[str, str] = {}
        self._due: dict[str, str] = {}  # retained, and ahead of the queue
        self._status = f"{topic}/status"
        self._is_leaving = False

    def __len__(self) -> int:
        return len(self._due) + len(self.queue) + self._is_leaving

    def come_online(self) -> None:
        """A sensor that restarts has nothing to restate of the one before."""
        self._retained.clear()
        self.is_online, self._is_leaving = True, False
        self.restate_status()

    def go_offline(self) -> None:
        """It is said after everything else."""
        if self.is_online:
            self.is_online = False
            self.restate_status()

    def retain(self, subtopic: str, payload: str) -> None:
        """In place of one that has not gone out yet."""
        topic = f"{self.topic}/{subtopic}"
        self._retained[topic] = payload
        self.put(topic, payload)

    def put(self, topic: str, payload: str) -> None:
        """A retained message that is not remembered once it has gone out."""
        self._due[topic] = payload
        self._wake(self)

    def append(self, subtopic: str, payload: str, *, retain: bool) -> None:
        topic = f"{self.topic}/{subtopic}"
        if retain:
            self._retained[topic] = payload
            self._due.pop(topic, None)
        self.queue.append((topic, payload, retain))
        self._wake(self)

    def drop(self) -> bool:
        """Make room in the queue, at the cost of a label if it has one. Was a message lost?"""
        label = f"{self.topic}/label"
        found = (i for i, (topic, _, _) in enumerate(self.queue) if topic == label)
        topic, payload, _ = self.queue[oldest := next(found, 0)]
        del self.queue[oldest]
        if is_latest := self._retained.get(topic) is payload:
            self.put(topic, payload)
        return not is_latest

    def give_up(self) -> int:
        """Drop all but `offline`, and say how many messages that was."""
        count = len(self._due) + len(self.queue)
        self._due.clear()
        self.queue.clear()
        return count

    def restate(self) -> None:
        """For a broker that may have forgotten what it retained."""
        self.restatements += 1
        self.restate_status()
        queued = {topic for topic, _, _ in self.queue}
        self._due |= {topic: last for topic, last in self._retained.items() if topic not in queued}

    def restate_status(self) -> None:
        self._due.pop(self._status, None)
        if self.is_online:
            self._due = {self._status: "online"} | self._due
        self._is_leaving = not self.is_online
        self._wake(self)

    def take(self) -> Message:
        if self._due:
            topic = next(iter(self._due))
            return topic, self._due.pop(topic), True
        if self.queue:
            return self.queue.popleft()
        self._is_leaving = False
        return self._status, "offline", True
