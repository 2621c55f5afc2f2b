"""Turns the bytes that a sensor prints into samples. Every command reads through this."""

import re
from collections.abc import Callable, Sequence

from slayer_edge.messages import printable
from slayer_edge.parsing.assembler import Assembler, Samples
from slayer_edge.parsing.commands import LateLabel, Spellings, parse_command
from slayer_edge.parsing.grammar import fault
from slayer_edge.parsing.layout import Unfit
from slayer_edge.parsing.learning import learn
from slayer_edge.parsing.lines import LineSplitter
from slayer_edge.parsing.roles import Request
from slayer_edge.parsing.skipped import Skipped, is_garbage

__all__ = ["LateLabel", "Reader", "Samples"]

Items = list[Samples | LateLabel]

_WINDOW = 256  # lines of a file that the layout is learned from
_MOST_HELD = 1024  # while the lines are too mixed to learn from
_LIVE_WINDOW = 64
_BLOCK = 2048  # lines lifted at a time, which bounds the memory that this takes


class Reader:
    """Learns the layout from the first lines, reports it once, and then holds to it.

    A port (`live`) gives up its lines as soon as they settle the layout. Its first line may be a
    fragment, so is never a sample. `expect` is a saved model's channels: values come out in that
    order, or SlayerError names the difference. With `label_last`, input that has no `label`
    column has its labels in the last one. How the bytes are cut into calls changes nothing.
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
    ) -> None:
        self.held_label: str | None = None
        self._request = Request(live, columns or (), label_column, expect or (), label_last)
        self._report = lambda message: report(printable(message))
        self._splitter = LineSplitter(line_bytes, live)
        self._skipped = Skipped(self._report, live)
        self._spellings = Spellings(self._report)
        self._assembler: Assembler | None = None
        self._held: list[str] = []
        self._line = 1  # the number of the next line to be dealt with
        self._fragment = live

    @property
    def channels(self) -> tuple[str, ...] | None:
        return tuple(c.name for c in self._assembler.layout.channels) if self._assembler else None

    @property
    def labelled(self) -> bool:
        """Whether the layout has a place for labels."""
        return bool(self._assembler and self._assembler.layout.labelled)

    @property
    def rejected(self) -> int:
        return self._skipped.count

    def feed(self, data: bytes) -> Items:
        self._raise_refusal()
        return self._accept(self._splitter.feed(data))

    def pause(self) -> Items:
        """Nothing has arrived for a moment: go by the lines so far, if they are enough."""
        return self._try_to_learn() if self._held and not self._request.live else []

    def finish(self) -> Items:
        """End the input. A port's unfinished line is dropped; a file's is its last."""
        self._raise_refusal()
        items = [] if self._request.live else self._accept(self._splitter.finish())
        if self._held:
            items += self._try_to_learn(final=True)
        if not _is_only_a_header(self._held):
            items += self._give_up(len(self._held))
        self._raise_refusal()
        self._skipped.close(understood=self._assembler is not None)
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

    def _raise_refusal(self) -> None:
        """Raised a call late, so that the samples before the offending line are not lost."""
        if self._assembler and self._assembler.refusal:
            raise self._assembler.refusal

    def _accept(self, lines: list[str]) -> Items:
        if self._fragment and lines:
            self._fragment = False
            lines[0] = _distrust(lines[0])
        items: Items = []
        at = 0
        while at < len(lines) and not self._assembler:
            items += self._hold(lines[at])
            at += 1
        return items + self._assemble(lines[at:])

    def _hold(self, line: str) -> Items:
        self._skipped.watch(self._line + len(self._held), line)
        self._held.append(line)
        held, items = len(self._held), []
        if self._request.live:
            if re.search(r"\d", line) and not is_garbage(line):
                items = self._try_to_learn()
        elif held % _WINDOW == 0:
            items = self._try_to_learn(least=1 if held == _MOST_HELD else 32)
        if len(self._held) == (2 * _LIVE_WINDOW if self._request.live else _MOST_HELD):
            items += self._give_up(held // 2)
        return items

    def _try_to_learn(self, final: bool = False, least: int = 1) -> Items:
        if _lost_its_start(self._held) or _numbers_the_columns(self._held):
            self._held[0] = _distrust(self._held[0])
        layout = learn(self._held, self._request, final=final, least=least)
        if layout is None:
            return []
        self._report(layout.description)
        self._assembler = Assembler(layout)
        held, self._held = self._held, []
        return self._assemble(held)

    def _give_up(self, count: int) -> Items:
        """Let go of the oldest lines, of which only the commands can be used."""
        items: Items = []
        for number, line in enumerate(self._held[:count], self._line):
            try:
                if line.startswith("!"):
                    if isinstance(order := parse_command(line), LateLabel):
                        items.append(order)
                    else:
                        self.held_label = order
                elif line.strip():
                    raise Unfit(fault(line) or "no layout of readings fits it")
            except Unfit as why:
                self._skipped.add(number, line, str(why))
        self._line += count
        del self._held[:count]
        return items

    def _assemble(self, lines: list[str]) -> Items:
        items: Items = []
        if self._assembler:
            self._assembler.held_label = self.held_label
            for at in range(0, len(lines), _BLOCK):
                if self._assembler.refusal:
                    break
                found, skipped = self._assembler.take(lines[at : at + _BLOCK], self._line + at)
                items += found
                for number, line, reason in skipped:
                    self._skipped.watch(number, line)
                    self._skipped.add(number, line, reason)
            self._line += len(lines)
            for block in items:
                if isinstance(block, Samples) and block.labels:
                    self._spellings.check(block.labels)
            self.held_label = self._assembler.held_label
        return items


def _is_only_a_header(lines: list[str]) -> bool:
    written = [line for line in lines if line.strip()]
    return len(written) == 1 and bool(re.fullmatch(r"(?!.*\b\d)[\w\"].*[,;\t].*", written[0]))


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
