import threading

from slayer_edge.runtime import inlet
from slayer_edge.runtime.backlog import Notice
from slayer_edge.runtime.feed import OVERRUN, Feed
from slayer_edge.sources.source import Access
from tests.runtime.harness import wait_until


def started(port):
    feed = Feed(port.path, Access(), lambda: None)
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
    monkeypatch.setattr(inlet, "PORT_BACKLOG_BYTES", 10_000)
    port = cable().plug()
    feed, sent = started(port), bytes(range(256)) * 1000
    sender = threading.Thread(target=port.send, args=[sent])
    sender.start()
    wait_until(lambda: OVERRUN in dict(list(feed.backlog._items)))
    assert sender.is_alive()
    assert data(take_until(feed, lambda items: len(data(items)) >= len(sent))) == sent
    feed.stop()


def test_a_banner_split_across_reads_is_one_reset():
    feed = Feed("/dev/ttyNONE", Access(), lambda: None)
    for chunk in b"1,2\nrst", b":0x1 (POWERON", b"_RESET)\n", b"rst:0x10\n":
        feed._check(chunk, 1)
    assert events(iter(feed.backlog.take, None)) == ["reset"]
