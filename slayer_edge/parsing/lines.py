"""Bytes to whole lines of text, in bounded memory, however the bytes are cut into reads."""

import codecs
import re
import unicodedata
from collections.abc import Iterator
from typing import Any

import webencodings

DAMAGED = "\ufffd"  # stands for a byte that is not text
TOO_LONG = "\x03"  # ends what is kept of a line that went past the limit

_MOST_MEMBERS = 200  # lines of an indented JSON object
_PLAIN = bytes([9, 10, *range(32, 127)])
_OPENS = re.compile(r'\{[^{"\n]*+\n')
_FULL_WIDTH = re.compile(r"[\uff01-\uff5e]+")
COLOUR = re.compile(r"\x1b\[[0-9;?]*+[A-Za-z]")
# Colour codes, the terminator of a C string, STX and ETX, byte-order marks and a DOS end of file.
_DRESSING = re.compile(rf"{COLOUR.pattern}|^[\0\x02](?!\0)|(?<!\0)[\0\x03\x1a]$|\ufeff")
_CONTROL = re.compile(r"[\0-\x08\x0a-\x1f\x7f-\x9f]")


def _as_windows_1252(bad: Any) -> tuple[str, int]:
    return bad.object[bad.start : bad.end].decode("cp1252", "replace"), bad.end


codecs.register_error("windows-1252", _as_windows_1252)


class LineSplitter:
    """Accepts LF, CRLF and CR."""

    def __init__(self, limit: int, live: bool) -> None:
        self._limit = limit
        self._decoder = webencodings.IncrementalDecoder("utf-8", errors="windows-1252")
        if live:
            self._decoder.decode(b"   ")  # a port is joined midway, so it has no byte-order mark
        self.restart()

    def restart(self) -> None:
        """Forget the line in progress."""
        self._partial = ""
        self._object: list[str] = []  # the lines so far of one that is indented JSON
        self._after_cr = self._overflowed = False

    def feed(self, data: bytes) -> list[str]:
        """Return the lines that `data` completes, without their ends."""
        return self._split(self._decoder.decode(data))

    def finish(self) -> list[str]:
        """Return the last line, if it had no line end."""
        lines = self._split(self._decoder.decode(b"", final=True))
        return lines + self._split("\n" if self._partial else "") + self._object

    def _split(self, text: str) -> list[str]:
        if not text:
            return []
        after_cr, self._after_cr = self._after_cr, text.endswith("\r")
        if after_cr:
            text = text.removeprefix("\n")
        text = text.replace("\r\n", "\n").replace("\r", "\n")
        if self._overflowed:
            _, end, text = text.partition("\n")
            self._overflowed = not end
        text = self._partial + text
        *lines, self._partial = text.split("\n")
        if len(self._partial) > self._limit:
            lines.append(self._partial)
            self._partial, self._overflowed = "", True
        if text.encode().translate(None, _PLAIN) or max(map(len, lines), default=0) > self._limit:
            lines = list(map(self._clean, lines))
        return list(self._join(lines)) if self._object or _OPENS.search(text) else lines

    def _join(self, lines: list[str]) -> Iterator[str]:
        """Put an indented object on one line. Blank lines keep the count."""
        for line in lines:
            opens = line.strip(" \t[") == "{"
            if self._object and (opens or len(self._object) > _MOST_MEMBERS):
                yield from self._object  # it lost its end, or holds the records
                self._object = []
            if not (opens or self._object):
                yield line
                continue
            self._object.append(line.strip())
            if "}" in line and (text := " ".join(self._object)).count("{") <= text.count("}"):
                yield from [self._clean(text.lstrip("[ ")), *[""] * (len(self._object) - 1)]
                self._object = []

    def _clean(self, line: str) -> str:
        if len(line) > self._limit:
            return self._clean(line[: min(self._limit, 60)]) + TOO_LONG
        if not line.isascii():
            line = _FULL_WIDTH.sub(lambda run: unicodedata.normalize("NFKC", run[0]), line)
            line = unicodedata.normalize("NFC", line).replace("\u2212", "-")
        return line if line.isprintable() else _CONTROL.sub(DAMAGED, _DRESSING.sub("", line))
