"""Counts the lines that are not samples, and reports them without flooding."""

import re
from collections import Counter
from collections.abc import Callable

from slayer_edge.parsing.commands import Chatter, Unfit
from slayer_edge.parsing.lines import DAMAGED, TOO_LONG

_IN_FULL = 5
_SHOWN = 90  # characters of a line
_PREAMBLE = 100  # lines before the first sample that do not count against an input
_MESSAGE_WEIGHT = 0.2  # a board may well print several messages for each reading
_BAUD_HINT = (
    "Most of what arrives is not text. Check that --baud is the speed that the sensor uses "
    "(often 9600 or 115200), and --framing its data bits and parity (meters and scales use 7E1)."
)
_BINARY_HINT = (
    "Most of the input is not text. Save it as CSV; if it was captured from a port, "
    "check the baud rate and the parity."
)


def is_garbage(line: str) -> bool:
    """Whether a line is noise: it has bytes that are not text, or is mostly odd symbols.

    A parity bit that is read as data makes an odd symbol of every other character.
    """
    odd = re.findall(r"[\x80-\u2122]", line.rpartition("', payload '")[2])  # a topic may be Greek
    return DAMAGED in line or len(odd) * 3 > len(line)


class Skipped:
    """Tells of the first few lines, then of the 10th, the 100th and so on, and of the total."""

    def __init__(self, report: Callable[[str], None], live: bool) -> None:
        self.count = 0
        self._report, self._live = report, live
        self._garbage = 0  # recent bytes of it, less those of text
        self._watched = 0
        self._hinted = False
        self._weight = 0.0
        self._forms: Counter[str] = Counter()
        self._example = ""

    def add(self, number: int, line: str, why: Unfit, started: bool) -> None:
        """`started` says that a sample has come before this line."""
        self.count += 1
        told = self.count <= _IN_FULL or str(self.count).rstrip("0") == "1"
        # The lines of a preamble differ from one another. Those of another program repeat.
        preamble = not started and self.count <= _PREAMBLE
        if preamble:
            self._forms[form := re.sub(r"[-.\d]", "", line[:60])] += 1
        if not preamble or self._forms[form] > 3:
            self._weight += _MESSAGE_WEIGHT if isinstance(why, Chatter) else 1
        if told or self.count % 16 == 0:
            cut = len(line) > _SHOWN or line.endswith(TOO_LONG)
            shown = line[:_SHOWN].replace(TOO_LONG, "") + "..." * cut
            self._example = f"line {number} ({shown!r}): {why}."
        if told:
            total = f" {self.count:,} lines skipped so far." * (self.count > _IN_FULL)
            self._report(f"Skipped {self._example}{total}")

    def most(self, lines: int, least: int) -> str | None:
        """Say so if most of the `lines` so far were skipped, and at least `least`."""
        if self._weight <= max(lines - self.count, least):
            return None
        return (
            f"Most of the input was skipped: {self.count:,} of {lines:,} lines, such as "
            f"{self._example} Remove what does not belong, or choose channels with --columns."
        )

    def watch(self, number: int, line: str) -> None:
        """Suggest the baud rate, once, when noise outlasts what a board prints as it boots."""
        if number <= self._watched:
            return
        good_lines, self._watched = number - self._watched - 1, number
        self._garbage = max(0, self._garbage - 20 * good_lines)
        size = 1000 if line.endswith(TOO_LONG) else len(line) + 1
        self._garbage = max(0, self._garbage + (size if is_garbage(line) else -size))
        if self._garbage >= 200:
            self._hint()

    def close(self, understood: bool) -> None:
        if self._garbage and not understood:
            self._hint()
        if self.count > _IN_FULL:
            self._report(f"Skipped {self.count:,} lines in all.")

    def _hint(self) -> None:
        if not self._hinted:
            self._hinted = True
            self._report(_BAUD_HINT if self._live else _BINARY_HINT)
