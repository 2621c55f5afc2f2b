"""Labels as text: in a cell, or in a `!label` command."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass

_COMMAND = re.compile(r"!label(?: (?P<label>.*?))??(?: n ?= ?(?P<n>\S*+))?", re.IGNORECASE)
_CELL_START = r'((?:^|[,;\t])[ "]*+)'  # to a spreadsheet, whichever separator it splits at
_NO_LABEL = ("", "nan", "null", "n/a", "na", "#n/a")


class Unfit(Exception):
    """A line is not a sample. The message says why."""


class Chatter(Unfit):
    """Nor was it meant to be one."""


@dataclass(frozen=True)
class Absence:
    """From this time on, a sensor's last reading no longer holds."""

    time: str  # as it was written
    why: str


class Unavailable(Unfit):
    """The line says so of its sensor. `time` is a format string over its values."""

    def __init__(self, why: str, time: str) -> None:
        super().__init__(why)
        self.time = time


@dataclass(frozen=True)
class LateLabel:
    label: str
    n: int


class Spellings:
    """Points out labels that are two classes only by a slip, as `Idle` and `idle.` are."""

    _MOST = 256

    def __init__(self, report: Callable[[str], None]) -> None:
        self._report = report
        self._seen: dict[str, str] = {}  # each label, and its plainest form

    def check(self, labels: Iterable[str | None]) -> None:
        for label in dict.fromkeys(labels):
            if label and label not in self._seen and len(self._seen) < self._MOST:
                plain = unicodedata.normalize("NFKC", label).casefold().rstrip(".")
                twins = [other for other, form in self._seen.items() if form == plain]
                if len(twins) == 1:
                    self._report(f"{label!r} and {twins[0]!r} differ, so they are two classes.")
                self._seen[label] = plain


def clean_label(text: str) -> str | None:
    """Return the class that a cell names. `2.0` is class `2`, as pandas writes it that way."""
    text = " ".join(text.split())
    text = re.sub(rf"{_CELL_START}'(?=[-+=@])", r"\1", text)  # see `as_text`
    if text.lower() in _NO_LABEL:
        return None
    return text.partition(".")[0] if re.fullmatch(r"-?[0-9]+\.0+", text) else text


def as_text(text: str) -> str:
    """Keep a spreadsheet from taking any part of a sensor's text for a formula."""
    return re.sub(rf"{_CELL_START}(?=[-+=@](?![\d.]++$))", r"\1'", text)


def parse_command(text: str) -> LateLabel | str | None:
    """Return a late label, the label of the samples that follow, or None to stop labelling."""
    text = " ".join(text.split()).rstrip(",; ")  # a spreadsheet pads the row, and may quote it
    command = _COMMAND.fullmatch(text[1:-1] if text[0] == text[-1] == '"' else text)
    if not command:
        raise Unfit("the only command is !label")
    label = clean_label(re.sub(r"""^(["'])(.*)\1$""", r"\2", command["label"] or ""))
    if command["n"] is None:
        return label
    if label is None or not re.fullmatch(r"[0-9]{1,18}", command["n"]):
        raise Unfit("a late label is written as in: !label idle n=1234")
    return LateLabel(label, int(command["n"]))
