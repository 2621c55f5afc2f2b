"""Turns the bytes that a sensor prints into samples. Every command reads through this."""

import contextlib
import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice

from slayer_edge.errors import SlayerError
from slayer_edge.messages import printable
from slayer_edge.parsing.assembler import Assembler, Samples
from slayer_edge.parsing.commands import Absence, LateLabel, Spellings, Unfit, parse_command
from slayer_edge.parsing.dates import Dates
from slayer_edge.parsing.grammar import fault
from slayer_edge.parsing.layout import Layout
from slayer_edge.parsing.learning import Waiting, learn
from slayer_edge.parsing.lines import LineSplitter
from slayer_edge.parsing.merging import Numbered
from slayer_edge.parsing.preview import HEAD_LINES, Lines, preview
from slayer_edge.parsing.roles import Request
from slayer_edge.parsing.sensors import is_vague
from slayer_edge.parsing.skipped import Skipped, is_garbage

__all__ = ["Absence", "LateLabel", "Reader", "Samples"]

Items = list[Samples | LateLabel | Absence]

_LIVE_LINES = 128  # held of a port while they are too mixed to learn from
_MANY_TOPICS, _MOST_TOPICS = 8, _LIVE_LINES // 3  # as each must report three times in those
_TOPIC = re.compile(r"\[[^]]*\] topic '(.*?)', payload")
_EACH = "For a sensor for each device, use `each` in a file for `listen --config`."
_DAMAGED_TIMES = 20  # that may come before the first good one
_BLOCK = 2048  # lines lifted at a time, which bounds the memory that this takes


class Reader:
    """Learns the layout, reports it once, and then holds to it.

    A port (`live`) gives up its lines as soon as they settle the layout. Its first line may be a
    fragment, so is never a sample. For a file, `whole` reads all of it afresh, so that it can be
    looked through first. `expect` is a saved model's channels: values come out in that order, or
    SlayerError names the difference. With `label_last`, input that has no `label` column has its
    labels in the last one. `alarm` is told when samples stop because one sensor has, but never
    within `steady` seconds of its last report. How the bytes are cut into calls changes nothing.
    """

    def __init__(
        self,
        *,
        live: bool,
        report: Callable[[str], None],
        columns: Sequence[str] | None = None,
        label_column: str | None = None,
        expect: Sequence[str] | None = None,
        line_bytes: int = 4096,
        label_last: bool = False,
        whole: Callable[[], Iterable[bytes]] | None = None,
        alarm: Callable[[str], None] | None = None,
        steady: float = 0.0,
        one_topic: bool = False,
        describe: Callable[[str], None] | None = None,
    ) -> None:
        self._steady = steady
        self.held_label: str | None = None
        self._request = Request(
            live, columns or (), label_column, expect or (), label_last, one_topic
        )
        self._report = lambda message: report(printable(message))
        self._alarm = lambda message: (alarm or report)(printable(message))
        self._describe = describe or report
        self._whole, self._line_bytes = whole, line_bytes
        self._splitter = LineSplitter(line_bytes, live)
        self._skipped = Skipped(self._report, live)
        self._spellings = Spellings(self._report)
        self._assembler: Assembler | None = None
        self._order: Iterator[Numbered] | None = None  # of a file that is sorted by sensor
        self._held: list[Numbered] = []
        self._awaited: set[int] = set()  # numbers of the held lines that must not be let go
        self._told: set[str] = set()
        self._lines = self._blank = 0
        self._fragment = live
        self._has_looked = False

    @property
    def channels(self) -> tuple[str, ...] | None:
        return tuple(c.name for c in self._assembler.layout.channels) if self._assembler else None

    @property
    def titles(self) -> tuple[str, ...] | None:
        """`channels`, but an only one called `state` or the like takes its sensor's name."""
        channels = self._assembler.layout.channels if self._assembler else ()
        if len(channels) == 1 and channels[0].sensor and is_vague(channels[0].name):
            return (" ".join(channels[0].sensor),)
        return self.channels

    @property
    def longest_hold(self) -> float:
        """In seconds, of a channel that keeps its value while others report."""
        return self._assembler.holder.longest_gap if self._assembler else 0.0

    @property
    def clock(self) -> str:
        """The name of the times' column."""
        return self._assembler.layout.clock if self._assembler else ""

    def dates(self, texts: Sequence[str]) -> Dates | None:
        """What reads this input's times, given the first few. None if they are no clock's."""
        for text in texts[:_DAMAGED_TIMES]:
            dates = Dates(text, self.clock, self._whole, self._report)
            if dates.is_clock and not math.isnan(dates.read([text])[0]):
                return dates
        return None

    @property
    def labelled(self) -> bool:
        """Whether the layout has a place for labels."""
        return bool(self._assembler and self._assembler.layout.labelled)

    @property
    def lines(self) -> int:
        return self._lines

    @property
    def rejected(self) -> int:
        return self._skipped.count

    def feed(self, data: bytes) -> Items:
        self._raise_refusal()
        if self._whole and not self._has_looked:
            self._has_looked = True
            self._look_through(self._lines_of_file)
        return self._accept(self._splitter.feed(data))

    def pause(self) -> Items:
        """Nothing has arrived for a moment: go by the lines so far, if they are enough."""
        return self._try_to_learn() if self._held and not self._request.live else []

    def finish(self) -> Items:
        """End the input. A port's unfinished line is dropped; a file's is its last."""
        self._raise_refusal()
        items = [] if self._request.live else self._accept(self._splitter.finish())
        if self._held:
            self._distrust_first_held()
            self._look_through(lambda: (line for _, line in self._held), self._held[0][0] - 1)
            items += self._release()
        if not _is_only_a_header([line for _, line in self._held]):
            items += self._give_up(len(self._held))
        self._raise_refusal()
        self._skipped.close(understood=self._assembler is not None)
        most = self._skipped.most(self._lines - self._blank, least=2)
        if most and self._assembler and not self._request.live:
            raise SlayerError(printable(most))
        return items

    def restart(self) -> None:
        """After a reconnect: drop the partial line and distrust the next; keep the layout."""
        self._splitter.restart()
        self._fragment = True
        if self._assembler:
            self._assembler.restart()
        if self.held_label is not None:
            self._report(f"Stopped labelling {self.held_label!r}: lines may have been lost.")
            self.held_label = None

    def carry_on(self, before: "Reader") -> None:
        """Take over an open port, which will not print its header again."""
        self._splitter, self._fragment = before._splitter, before._fragment
        self._held, self._lines = before._held, before._lines
        expect = self._request.expect
        is_alike = replace(before._request, expect=expect) == self._request
        if before._assembler and is_alike and tuple(expect) in ((), before.channels):
            self._start(before._assembler.layout, piped=False)

    def _raise_refusal(self) -> None:
        """Raised a call late, so that the samples before the offending line are not lost."""
        if self._assembler and self._assembler.refusal:
            raise self._assembler.refusal

    def _lines_of_file(self) -> Iterator[str]:
        def blocks(read: Iterable[bytes]) -> Iterator[list[str]]:
            splitter = LineSplitter(self._line_bytes, live=False)
            with contextlib.suppress(SlayerError):  # it is raised when the reading gets there
                yield from map(splitter.feed, read)
            yield splitter.finish()

        lines = chain.from_iterable(blocks(self._whole() if self._whole else ()))
        first = list(islice(lines, _LIVE_LINES))
        self._fragment |= _is_no_sample(first)
        return chain(
            [_distrust(line) if self._fragment else line for line in first[:1]], first[1:], lines
        )

    def _look_through(self, lines: Lines, before: int = 0) -> None:
        layout, order = preview(lines, self._request)
        self._start(layout, piped=False)
        if self._assembler and order:
            self._report("The sensors come one after another, so they are merged by time.")
            self._order = ((before + number, line) for number, line in order)

    def _start(self, layout: Layout | None, piped: bool) -> None:
        if layout:
            self._describe(printable(layout.description))
            self._assembler = Assembler(layout, self._alarm, piped, self._steady)

    def _accept(self, lines: list[str]) -> Items:
        if self._fragment and lines:
            self._fragment = False
            lines[0] = _distrust(lines[0])
        items: Items = []
        at, first = 0, self._lines + 1
        self._lines += len(lines)
        self._blank += lines.count("")
        while at < len(lines) and not self._assembler:
            items += self._hold(first + at, lines[at])
            at += 1
        return items + self._assemble(lines[at:], range(first + at, self._lines + 1))

    def _hold(self, number: int, line: str) -> Items:
        self._skipped.watch(number, line)
        self._held.append((number, line))
        most, items = _LIVE_LINES if self._request.live else HEAD_LINES, []
        if self._request.live and re.search(r"\d", line) and not is_garbage(line):
            self._count_topics()
            if self._is_worth_a_try(number):
                items = self._try_to_learn()
        elif len(self._held) == most:
            items = self._try_to_learn()
        if len(self._held) >= most:
            items += self._give_up(most // 2)
        return items

    def _is_worth_a_try(self, number: int) -> bool:
        """Not at every line, while a slow sensor is awaited or after many that were of no use."""
        if number % 16 == 0 or (number <= _LIVE_LINES and not self._awaited):
            return True
        forms = [re.sub(r"\d", "", line) for _, line in self._held[-8:]]
        # The awaited one looks new, and readings that have just begun repeat their form.
        return forms.count(forms[-1]) in ((1,) if self._awaited else (2, 3))

    def _count_topics(self) -> None:
        if self._request.one_topic or self._request.expect or self._request.columns:
            return
        topics = {found[1] for _, line in self._held if (found := _TOPIC.match(line))}
        if len(topics) > _MOST_TOPICS:
            raise SlayerError(
                f"More than {_MOST_TOPICS} topics report, which is too many for one sensor. "
                f"{_EACH} Or narrow the topic, or choose channels with --columns."
            )
        if len(topics) >= _MANY_TOPICS:
            self._tell_once(
                "each", f"All these topics are read as one sensor. {_EACH}", self._report
            )

    def _try_to_learn(self) -> Items:
        self._distrust_first_held()
        try:
            layout = learn([line for _, line in self._held], self._request, final=False)
            self._start(layout, piped=not self._request.live)
        except Waiting as why:
            self._awaited = {self._held[at][0] for at in sorted(why.latest)[:32]}
            if self._held[-1][0] > 32 or self._request.one_topic:
                self._tell_once("waiting", f"{why} Waiting for it to report.", self._alarm)
        return self._release()

    def _distrust_first_held(self) -> None:
        if self._held[0][0] == 1 and _is_no_sample([line for _, line in self._held[:_LIVE_LINES]]):
            self._held[0] = 1, _distrust(self._held[0][1])

    def _release(self) -> Items:
        if not self._assembler:
            return []
        held, self._held = self._held, []
        return self._assemble([line for _, line in held], [number for number, _ in held])

    def _give_up(self, count: int) -> Items:
        """Let go of the oldest lines, of which only the commands can be used."""
        items: Items = []
        for number, line in self._held[:count]:
            try:
                if line.startswith("!"):
                    if isinstance(order := parse_command(line), LateLabel):
                        items.append(order)
                    else:
                        self.held_label = order
                elif line.strip() and not self._awaited:
                    raise Unfit(fault(line) or "no layout of readings fits it")
            except Unfit as why:
                self._skipped.add(number, line, why, started=False)
        self._held[:count] = [held for held in self._held[:count] if held[0] in self._awaited]
        return items

    def _assemble(self, lines: list[str], numbers: Sequence[int]) -> Items:
        if not (self._assembler and lines):
            return []
        # Each line that comes is exchanged for the next in order of time, which keeps the pace.
        if self._order and (merged := list(islice(self._order, len(lines)))):
            numbers = [*(number for number, _ in merged), *numbers[len(merged) :]]
            lines[: len(merged)] = [line for _, line in merged]
        items: Items = []
        self._assembler.held_label = self.held_label
        for start in range(0, len(lines), _BLOCK):
            if self._assembler.refusal:
                break
            block = slice(start, start + _BLOCK)
            found, skipped = self._assembler.take(lines[block], numbers[block])
            items += found
            for at, why, started in skipped:
                number, line = numbers[start + at], lines[start + at]
                self._skipped.watch(number, line)
                self._skipped.add(number, line, why, started)
        self.held_label = self._assembler.held_label
        for item in items:
            if isinstance(item, Samples) and item.labels:
                self._spellings.check(item.labels)
        for name in self._assembler.unused:
            self._tell_once(
                name,
                f"{name!r} came too late or too seldom to be a channel. --columns can ask for it.",
                self._report,
            )
        if self._request.live and (
            most := self._skipped.most(self._lines - self._blank, least=200)
        ):
            self._tell_once("most", most, self._report)
        return items

    def _tell_once(self, subject: str, message: str, tell: Callable[[str], None]) -> None:
        if subject not in self._told:
            self._told.add(subject)
            tell(message)


def _is_only_a_header(lines: list[str]) -> bool:
    written = [line for line in lines if line.strip()]
    return len(written) == 1 and bool(re.fullmatch(r"(?!.*\b\d)[\w\"].*[,;\t].*", written[0]))


def _is_no_sample(lines: list[str]) -> bool:
    return bool(lines) and (_lost_its_start(lines) or _numbers_the_columns(lines))


def _lost_its_start(lines: list[str]) -> bool:
    """Whether the first line starts as `.5` does, where no other number is written that way."""
    bare = re.compile(r"(?<![\w.])\.\d")
    return len(lines) > 2 and bool(bare.match(lines[0])) and not any(map(bare.search, lines[1:]))


def _numbers_the_columns(lines: list[str]) -> bool:
    """Whether the first line is `0,1,2` above fractions, as pandas heads unnamed columns."""
    cells = re.split("[,;\t]", lines[0].lstrip(",;\t"))
    counted = len(cells) > 1 and cells == list(map(str, range(len(cells))))
    return counted and len(lines) > 1 and lines[1].count(".") >= len(cells)


def _distrust(line: str) -> str:
    """Make a comment of a line that may have lost its start. It can still serve as the header."""
    return line if re.match(r"\s*!label|$", line) else f"# {line}"
