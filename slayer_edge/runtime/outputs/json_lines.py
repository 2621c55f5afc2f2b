"""One JSON object a line on standard output."""

import errno
import functools
import json
from json.encoder import encode_basestring_ascii as _quoted

from slayer_edge.errors import SlayerError
from slayer_edge.runtime.outputs.base import Block, Event, Output, StationView
from slayer_edge.runtime.outputs.writer import Writer

NO_SPACE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
MOST_HELD_LINES = 500


class JsonLines(Output):
    """A recording waits for the reader. A sensor cannot, so a stalled reader misses its lines.

    With `others_wait`, as when MQTT is in use too, standard input counts as a sensor.
    """

    def __init__(self, writer: Writer, *, with_source: bool, others_wait: bool) -> None:
        self._writer = writer
        self._with_source = with_source
        self._others_wait = others_wait
        self._stations: dict[StationView, None] = {}
        self._skipping = False  # from a stall until the reader has caught up
        self._skipped = 0
        self._lines: list[str] = []  # of this round, as waking the writer costs more than a line
        self._told = False
        self._counted = 0

    def add(self, station: StationView) -> None:
        self._stations[station] = None

    def remove(self, station: StationView) -> None:
        del self._stations[station]

    def has_room(self, station: StationView) -> bool:
        if not self._is_sensor(station):
            self._raise_if_full()
        elif self._skipping or self._writer.stalled:
            self._skipping = True
            return True
        return self._writer.wait_for_room()

    def answers(self, station: StationView, block: Block) -> None:
        # Formatted by hand: json.dumps for each line would take longer than classifying it.
        source = f', "source": {_json_text(station.name)}' if self._with_source else ""
        names = {label: _json_text(label) for label in set(block.labels)}
        if block.times is None:
            ends = [source] * len(block.labels)
        elif block.sensor_times:
            start = f', "time": {json.dumps(block.times[0])}, "sensor_time": '
            ends = [f"{start}{_quoted(text)}{source}" for text in block.sensor_times]
        else:
            written = {text: f', "time": {_quoted(text)}{source}' for text in set(block.times)}
            ends = [written[text] for text in block.times]
        columns = zip(
            block.labels, block.confidence, block.unknown, block.distance, ends, strict=True
        )
        lines = [
            f'{{"n": {n}, "label": {names[label]}, "confidence": {confidence:.4f}, '
            f'"unknown": {"true" if unknown else "false"}, "distance": {distance:.2f}{end}}}\n'
            for n, (label, confidence, unknown, distance, end) in enumerate(columns, block.first)
        ]
        self._write(station, lines)

    def event(self, station: StationView, event: Event) -> None:
        if self._with_source:
            event = event | {"source": station.name}
        self._write(station, [json.dumps(event) + "\n"])

    def site_event(self, event: Event) -> None:
        if not self._skipping:
            self._lines.append(json.dumps(event) + "\n")

    def tick(self, now: float) -> None:
        self._flush()
        error = self._writer.error
        if error and error.errno not in NO_SPACE:
            raise error
        self._skipping &= self._writer.waiting > 0
        if bool(error or self._skipping) == self._told:
            return
        self._told = not self._told
        if self._told:
            reason = error.strerror if error else "nothing is reading them"
            message = f"Cannot write the answers: {reason}. Classification goes on."
            self._tell("output_stalled", message)
        else:
            total = self._skipped + self._writer.lost
            dropped, self._counted = total - self._counted, total
            message = f"Answers are being written again. {dropped} lines were dropped."
            self._tell("output_resumed", message, dropped=dropped)

    def abandon(self) -> None:
        self._writer.abandon()

    def close(self) -> None:
        self._flush()
        recordings = not all(map(self._is_sensor, self._stations))
        self._writer.drain(patiently=recordings)
        if recordings:
            self._raise_if_full()

    def _is_sensor(self, station: StationView) -> bool:
        return station.live or (station.piped and self._others_wait)

    def _write(self, station: StationView, lines: list[str]) -> None:
        if self._skipping and self._is_sensor(station):
            self._skipped += len(lines)
        else:
            self._lines += lines
            if len(self._lines) >= MOST_HELD_LINES:
                self._flush()

    def _flush(self) -> None:
        if self._lines:
            self._writer.write("".join(self._lines).encode())
            self._lines.clear()

    def _tell(self, kind: str, message: str, **details: object) -> None:
        for station in filter(self._is_sensor, self._stations):
            station.event(kind, message, **details)

    def _raise_if_full(self) -> None:
        error = self._writer.last_error
        if error and error.errno in NO_SPACE:
            raise SlayerError(f"Cannot write the answers: {error.strerror}.")


@functools.lru_cache(maxsize=8192, typed=True)
def _json_text(value: object) -> str:
    return json.dumps(None if value is None else str(value))
