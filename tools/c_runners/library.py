"""An export as a shared library, whose functions Python calls one by one."""

import ctypes
from pathlib import Path
from typing import Any

import numpy as np

from slayer_edge import Tracker
from tools.c_runners.machines import STRICT, run, write

_PUT = ctypes.CFUNCTYPE(None, ctypes.c_size_t, ctypes.c_ubyte, ctypes.c_void_p)
_GET = ctypes.CFUNCTYPE(ctypes.c_ubyte, ctypes.c_size_t, ctypes.c_void_p)
_SIZES = """
#include "slayer_node.h"
const size_t sizes[] = {
    sizeof(slayer_node_t), SLAYER_RECORD_BYTES, SLAYER_STATE_BYTES, SLAYER_COPY_BYTES
};
void slayer_replay(slayer_node_t *node, const float *rows, size_t count, const char *label,
                   int *numbers, float *confidences, int *unknowns)
{
    for (size_t i = 0; i < count; i++) {
        slayer_teach(node, rows + i * SLAYER_CHANNELS, label);
        numbers[i] = slayer_label_number(node);
        confidences[i] = slayer_confidence(node);
        unknowns[i] = slayer_unknown(node);
    }
}
"""


class Eeprom:
    """It counts the writes to each cell. Those in `worn` take none."""

    def __init__(self, size: int = 1024, blank: int = 0xFF) -> None:
        self.cells, self.writes = bytearray([blank] * size), np.zeros(size, int)
        self.worn: set[int] = set()

    def put(self, at: int, value: int, _: object) -> None:
        self.writes[at] += 1
        if at not in self.worn:
            self.cells[at] = value

    def get(self, at: int, _: object) -> int:
        return self.cells[at]


class Library:
    """With one node."""

    def __init__(self, folder: Path, tracker: Tracker, optimise: str = "-O0") -> None:
        (write(folder, tracker) / "sizes.c").write_text(_SIZES)
        flags = ["-std=c99", *STRICT, optimise, "-shared", "-fPIC", "-o", "node.so"]
        run(folder, "gcc", *flags, "slayer_node.c", "sizes.c", "-lm")
        self._code = ctypes.CDLL(str(folder / "node.so"))
        sizes = (ctypes.c_size_t * 4).in_dll(self._code, "sizes")
        node_bytes, self.record_bytes, self.state_bytes, self.copy_bytes = sizes
        self._node = ctypes.create_string_buffer(node_bytes)
        self.call("init")

    def call(self, name: str, *arguments: Any, gives: Any = ctypes.c_int) -> Any:
        """`slayer_NAME`, on the node. A number is a size."""
        function = getattr(self._code, f"slayer_{name}")
        function.restype = gives
        return function(
            self._node, *(ctypes.c_size_t(a) if type(a) is int else a for a in arguments)
        )

    def classify(self, rows: Any, label: str | None = None) -> tuple[np.ndarray, ...]:
        """Each row's answer by the names that there are after the last, its confidence, and
        whether it was unknown."""
        rows = np.ascontiguousarray(rows, np.float32)
        numbers, confidence, unknown = (np.zeros(len(rows), kind) for kind in ("i4", "f4", "i4"))
        outputs = numbers.ctypes, confidence.ctypes, unknown.ctypes
        self.call("replay", rows.ctypes, len(rows), label and label.encode(), *outputs)
        names = [self.text("class", c) for c in range(numbers.max(initial=0) + 1)]
        return np.array(names, object)[numbers], confidence, unknown > 0

    def teach(self, rows: Any, labels: Any) -> None:
        """As `track`, but quickly."""
        starts = np.flatnonzero(np.r_[True, np.asarray(labels[1:]) != np.asarray(labels[:-1])])
        for start, run_of_rows in zip(starts, np.split(np.asarray(rows), starts[1:]), strict=True):
            self.classify(run_of_rows, labels[start])

    def text(self, name: str, *arguments: Any) -> str | None:
        answer = self.call(name, *arguments, gives=ctypes.c_char_p)
        return answer and answer.decode()

    def track(self, rows: Any, labels: Any = None) -> list[str | None]:
        labels = [None] * len(rows) if labels is None else labels
        pairs = zip(np.asarray(rows, np.float32), labels, strict=False)
        return [self.text("teach", row.tobytes(), (label or "").encode()) for row, label in pairs]

    def record(self) -> bytes:
        return self._saved("save_record", self.record_bytes)

    def state(self) -> bytes:
        return self._saved("save", self.state_bytes)

    def load(self, record: bytes) -> int:
        return self.call("load_record", record, len(record))

    def store(self, memory: Eeprom) -> int:
        return self.call("store", _PUT(memory.put), _GET(memory.get), len(memory.cells), None)

    def restore(self, memory: Eeprom) -> int:
        return self.call("restore", _GET(memory.get), len(memory.cells), None)

    def erase(self, memory: Eeprom) -> None:
        self._code.slayer_erase(_PUT(memory.put), ctypes.c_size_t(len(memory.cells)), None)

    def _saved(self, name: str, size: int) -> bytes:
        buffer = ctypes.create_string_buffer(size)
        assert self.call(name, buffer, size) == size
        return buffer.raw
