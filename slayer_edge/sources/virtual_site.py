"""Virtual machines that go by the clock, so that they have a past as well as a present."""

import time
from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from slayer_edge.sources import virtual_fan
from slayer_edge.sources.virtual import STATES, VirtualSensor
from slayer_edge.spans import DAY, HOUR, MINUTE

PAST = 4 * DAY
FUTURE = 30 * DAY  # after which each stays as it is
Spell = tuple[float, float, str]  # since, until and the state


class Machine(VirtualSensor, ABC):
    """Its times are seconds from `now`, when its past ends."""

    rate: float  # rows a second, in the present
    window = 1

    def __init__(self, seed: int, now: float) -> None:
        super().__init__(seed, labelled_per_state=0)
        self.now = now
        self.header = ",".join([*self.channels, "label"]).encode() + b"\n"

    @abstractmethod
    def at(self, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The readings, and their true states."""

    @abstractmethod
    def logged(self) -> np.ndarray:
        """The times of its past rows."""

    @abstractmethod
    def lesson(self) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        """Rows from before its past, their labels, and their times if those count."""

    def take(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        self.samples += count
        return self.at(np.full(count, time.time() - self.now))

    def past(self, dead_for: float = 0.0) -> str:
        """As a logger would have written it."""
        times = self.logged()
        line = "%.4f" + f",%.{self.decimals}f" * len(self.channels)
        lines = [",".join(["time", *self.channels])]
        for ago, row in zip((-times).tolist(), self.at(times)[0].tolist(), strict=True):
            absent = f"{self.now - ago:.4f}" + ",unavailable" * len(row)
            lines.append(absent if ago < dead_for else line % (self.now - ago, *row))
        return "\n".join([*lines, ""])

    def _edges(self, busy: float, idle: float, start: float) -> np.ndarray:
        """When runs of about `busy` seconds begin and end. One begins at `start`."""

        def steps(first: float, second: float, span: float) -> np.ndarray:
            lengths = np.tile([first, second], int(span / (busy + idle)))
            return np.cumsum(lengths * self._switches.uniform(0.7, 1.3, len(lengths)))

        return start + np.r_[-steps(idle, busy, 2 * PAST)[::-1], 0, steps(busy, idle, FUTURE)]


class Pump(Machine):
    """It pumps and idles in turn, but for its `spells` of being blocked, or dry."""

    rate = 4.0
    _LOGGED_EVERY = 5 * MINUTE
    _AGEING = 1500 / DAY  # of its sensors, in the plain virtual pump's samples
    _DRY = np.array([-0.75, -30.0, 3.0])  # beside pumping

    def __init__(
        self,
        seed: int,
        now: float,
        *,
        busy: float,
        idle: float,
        start: float,
        spells: Sequence[Spell] = (),
    ) -> None:
        super().__init__(seed, now)
        self._runs = self._edges(busy, idle, start)
        taught = [
            (-PAST - hours * HOUR, -PAST - (hours - 2) * HOUR, "blocked") for hours in (6, 30)
        ]
        self._spells = [*taught, *spells]

    def at(self, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        states = np.array(STATES)[np.searchsorted(self._runs, times) % 2]
        for since, until, state in self._spells:
            states[(since <= times) & (times < until)] = state
        numbers = np.array([STATES.index(s.replace("dry", "pumping")) for s in states], int)
        readings = self._readings(times, self._AGEING * np.maximum(times + PAST, 0), numbers)
        return readings + np.outer(states == "dry", self._DRY), states

    def logged(self) -> np.ndarray:
        return np.arange(-PAST, 1, self._LOGGED_EVERY)

    def lesson(self) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        stops = self._runs[1::2]  # so that all pumps list their classes in one order
        times = np.arange(stops[stops > -1.5 * PAST][0] + 1, -PAST, self._LOGGED_EVERY)
        return *self.at(times), times


class Plug(Machine):
    """An appliance's plug, which reports each change, and every five minutes."""

    channels = ("power_w",)
    decimals = 1
    rate = 1.0

    def __init__(
        self,
        seed: int,
        now: float,
        programme: Sequence[tuple[float, float]],
        *,
        idle: float,
        start: float,
    ) -> None:
        """`programme` is a run's phases, as watts and minutes."""
        super().__init__(seed, now)
        watts, minutes = np.array(programme).T
        edges = self._edges(minutes.sum() * MINUTE, idle, start)[:-1].reshape(-1, 2)
        shares = np.r_[0, np.cumsum(minutes)] / minutes.sum()
        self._changes = (edges[:, :1] + np.diff(edges) * shares).ravel().round()
        self._watts = np.r_[0, np.tile([*watts, 0], len(edges))]

    def at(self, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        watts = self._watts[np.searchsorted(self._changes, times, "right")]
        noisy = watts * self._noise.normal(1, 0.015, len(times))
        return noisy[:, None], np.where(watts > 0, "running", "off")

    def logged(self) -> np.ndarray:
        return self._reports(-PAST, 0)

    def lesson(self) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        times = self._reports(-1.5 * PAST, -PAST)
        return *self.at(times), times

    def _reports(self, since: float, until: float) -> np.ndarray:
        changes = self._changes[(since < self._changes) & (self._changes < until)]
        return np.union1d(changes, np.arange(since, until + 1, 5 * MINUTE))


class Fan(Machine):
    """Its bearing has knocked ever harder for days. Its past is a window of rows now and then."""

    channels = virtual_fan.VirtualFan.channels
    decimals = virtual_fan.VirtualFan.decimals
    rate = virtual_fan.RATE
    window = burst = 256
    _GAPS = MINUTE * np.array([25, 65, 40, 90])  # even ones would pass for a low sampling rate
    _LOADS = 0.45  # by which its knocks vary in its lesson, for the loads that it may run at
    _NEW, _WORN = 0.55, 1.05  # its wear at first, and by now

    def __init__(self, seed: int, now: float) -> None:
        super().__init__(seed, now)
        self._fan = virtual_fan.WearingFan(seed)

    def at(self, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        load = 1 + self._LOADS * np.sin(3 * times) * (times < -PAST)
        wear = load * np.interp(times, [-PAST, 0], [self._NEW, self._WORN])
        return self._fan.worn(times * self.rate, wear), np.full(len(times), "running")

    def take(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        self.samples += count
        return self.at(np.arange(self.samples - count, self.samples) / self.rate)

    def logged(self) -> np.ndarray:
        ago = np.r_[0, np.cumsum(np.tile(self._GAPS, int(PAST / self._GAPS.sum())))]
        return (np.arange(-self.window, 0) / self.rate - ago[::-1, None]).ravel()

    def lesson(self) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        return *self.at(np.arange(-30 * self.window, 0) / self.rate - PAST), None
