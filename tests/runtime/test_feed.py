import threading

from slayer_edge.runtime import feed as feed_module
from slayer_edge.runtime import port_health
from slayer_edge.runtime.backlog import Notice
from slayer_edge.runtime.feed import OVERRUN, Feed
from slayer_edge.runtime.port_health import PortHealth
from slayer_edge.sources.source import Access
from tests.runtime.harness import wait_until


def started(port):
    feed = Feed(port.path, Access(), threading.Event())
    feed.open()
    feed.start()
    return feed


def take_until(feed, enough):
    items = []
    wait_until(lambda: items.extend(iter(feed.backlog.take, None)) or enough(items), items.copy)
    return items


def events(items):
    return [item.event for item in items if isinstance(item, Notice)]


def data(items):
    return b"".join(item for item in items if isinstance(item, bytes))


def test_a_port_is_emptied_while_nothing_is_classified(cable):
    port = cable().plug()
    feed, sent = started(port), bytes(range(256)) * 1000  # 22 s of a full 115200-baud line
    port.send(sent)  # would never return if the port were not being read
    assert data(take_until(feed, lambda items: len(data(items)) >= len(sent))) == sent
    feed.stop()


def test_a_full_backlog_holds_the_sender_back_and_says_so(cable, monkeypatch):
    monkeypatch.setattr(feed_module, "PORT_BACKLOG_BYTES", 10_000)
    port = cable().plug()
    feed, sent = started(port), bytes(range(256)) * 1000
    sender = threading.Thread(target=port.send, args=[sent])
    sender.start()
    wait_until(lambda: OVERRUN in list(feed.backlog._items))
    assert sender.is_alive()
    assert data(take_until(feed, lambda items: len(data(items)) >= len(sent))) == sent
    feed.stop()


def test_silence_and_its_end_are_reported(cable, monkeypatch):
    monkeypatch.setattr(port_health, "SILENT_SECONDS", 0.1)
    port = cable().plug()
    feed = started(port)
    assert events(take_until(feed, events)) == ["silent"]
    port.send(b"1,2\n")
    assert events(take_until(feed, events))[0] == "resumed"
    feed.stop()


def silences(arrivals):
    watch, found = PortHealth(0), []
    for now in range(max(arrivals)):
        notices = watch.heard(b"1\n", now) if now in arrivals else watch.quiet(now)
        found += [now for notice in notices if notice.event == "silent"]
    return found


def test_a_slow_sensor_soon_stops_being_called_silent():
    assert silences(set(range(0, 6000, 60))) == [5, 75, 165]


def test_one_long_outage_does_not_hide_the_next():
    assert silences({*range(100), *range(4000, 4100), 5000}) == [104, 4104]


def test_a_banner_split_across_reads_is_one_reset():
    watch = PortHealth(0)
    chunks = [b"1,2\nrst", b":0x1 (POWERON", b"_RESET)\n", b"rst:0x10\n"]
    assert [n.event for chunk in chunks for n in watch.heard(chunk, 1)] == ["reset"]
