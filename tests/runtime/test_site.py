"""A configuration's own sensors: ports on one thread, reloads, and what is refused."""

import errno
import os
import resource
import signal
import socket
import threading
from unittest.mock import Mock

import pytest

from slayer_edge import SlayerError, Tracker
from slayer_edge.runtime.plan import Sensor
from slayer_edge.runtime.rota import Rota
from slayer_edge.storage.descriptors import SELECTABLE, room_for_states
from slayer_edge.storage.lock import is_listening
from slayer_edge.storage.store import StateStore
from tests.runtime.harness import wait_until
from tests.runtime.sites import make_template, payloads, readings


def entry(name, source, more=""):
    keys = f'name = "{name}"\nsource = "{source}"\nstate = "states/{name}.state"'
    return f'[[sensor]]\n{keys}\nstart_from = "pump.state"\n{more}\n'


def lines(state, count):
    return "\n".join(["", *payloads(state, count), ""]).encode()


def test_ports_share_a_thread_and_one_that_is_away_is_missed(site, cable):
    ports = [cable(f"tty{i}").plug() for i in range(12)]
    late, before = cable("late"), set(threading.enumerate())
    os.symlink("/nowhere", late.path)
    run = site("".join(entry(f"p{i}", p.path) for i, p in enumerate([*ports, late])))
    run.told("unavailable", source="p12")
    for port in ports:
        port.send(lines("load", 8))
    for i in range(12):
        assert run.answered(f"p{i}", 8) == ["load"] * 8
    assert (
        len(set(threading.enumerate()) - before) <= 6
    )  # its own, one to read, two to dial, two to save
    ports[0].unplug()
    run.told("disconnected", source="p0")
    os.unlink(late.path)
    for port in late, ports[0]:
        port.plug().send(lines("idle", 8))
    assert run.answered("p12", 8) == ["idle"] * 8
    assert run.answered("p0", 16)[8:] == ["idle"] * 8


def test_a_reload_adds_changes_and_removes_and_loses_nothing(site, broker, tmp_path):
    def topic(name, more=""):
        return entry(name, f"{broker.url}/{name}", more)

    def send(name, count):
        for payload in payloads("idle", count):
            client.publish(f"site/{name}", payload, qos=1).wait_for_publish(10)

    broker.start()
    client, _ = broker.subscribe("nothing")
    run = site(topic("same") + topic("changed") + topic("gone"))
    for name in "same", "changed", "gone":
        send(name, 8), run.answered(name, 8)
    same = run.listener.stations[0]
    sender = threading.Thread(target=send, args=["changed", 200])
    sender.start()
    event = run.reload(topic("same") + topic("changed", 'keep = "1d"') + topic("new"))
    sender.join()
    assert event["message"] == "Reloaded. Of the sensors, 1 added, 1 changed, 1 removed."
    run.answered("changed", 208)
    assert [n for n, _, _ in run.labels["changed"]] == [*range(208)]
    assert len(run.told("state_changed", source="changed")) == 1  # the run went on
    wait_until(run.is_subscribed)
    send("new", 1), run.answered("new", 1)
    assert run.listener.stations[0] is same
    assert Tracker.load(tmp_path / "states/gone.state").samples == 8
    assert not is_listening(tmp_path / "states/gone.state")


@pytest.mark.parametrize(
    ("more", "why"),
    [("kepe = 1", "Did you mean keep"), ("window = 64", "window"), ("name = ", "not valid TOML")],
)
def test_a_bad_reload_keeps_the_old_site(site, cable, more, why):
    port = cable().plug()
    run = site(entry("fan", port.path))
    port.send(lines("idle", 8))
    run.answered("fan", 8)
    event = run.reload(entry("fan", port.path, more))
    assert (event["event"], why in event["message"]) == ("reload_refused", True)
    port.send(lines("load", 8))
    assert run.answered("fan", 16)[8:] == ["load"] * 8


def test_sighup_reloads_the_command(listen, cable, tmp_path):
    make_template(tmp_path / "pump.state")
    one, two, path = cable("one").plug(), cable("two").plug(), tmp_path / "site.toml"
    path.write_text(entry("one", one.path))
    run = listen("--config", path)
    one.send(lines("idle", 8))
    run.answers(8, source="one")
    path.write_text(entry("one", one.path) + entry("two", two.path))
    run.process.send_signal(signal.SIGHUP)
    run.events("reloaded")
    two.send(lines("load", 8))
    run.answers(8, source="two", label="load")
    assert run.stop() == 0


def test_a_damaged_state_stops_only_its_own_sensor(site, cable, tmp_path):
    (tmp_path / "states").mkdir()
    (tmp_path / "states/bad.state").write_bytes(b"not a state")
    good, bad = cable("good").plug(), cable("bad").plug()
    run = site(entry("bad", bad.path) + entry("good", good.path))
    run.told("error", source="bad")
    good.send(lines("idle", 8))
    run.answered("good", 8)
    assert "bad: Cannot use" in str(run.stop())
    assert (tmp_path / "states/bad.state").read_bytes() == b"not a state"


def test_a_site_of_files_ends_with_them(site, tmp_path):
    (tmp_path / "log.jsonl").write_bytes(
        lines("load", 20).replace(b"{", b'{"time": "2026-01-01T00:00:00", ')
    )
    run = site(entry("log", "log.jsonl"))
    assert run.wait() is None
    assert run.answered("log", 20) == ["load"] * 20


@pytest.mark.parametrize(
    ("text", "why"),
    [
        (entry("log", "missing.csv"), "log, source: There is no file"),
        (
            entry("fan", "/dev/ttyNONE").replace('"pump.state"', '"site.toml"'),
            "fan, start_from: Cannot use",
        ),
        (entry("fan", "/dev/ttyNONE").replace("states/", "site.toml/"), "fan, state: "),
    ],
)
def test_what_only_the_disk_can_show_is_refused_at_the_start(site, text, why):
    with pytest.raises(SlayerError, match=why):
        site(text)


def test_a_folder_names_new_files_by_the_sensor_and_resumes_older_ones(tmp_path):
    unnamed, named = (Sensor("a.csv", name, f"{tmp_path}/") for name in ("a.csv", "../pump 1"))
    assert named.state_path(None) == tmp_path / "%2E.%2Fpump 1.state"
    unnamed.state_path(None).touch()
    assert named.state_path(None) == unnamed.state_path(None)


@pytest.mark.skipif(resource.getrlimit(resource.RLIMIT_NOFILE)[1] < 4096, reason="few open files")
def test_locks_leave_the_low_descriptors_to_select(tmp_path):
    assert room_for_states() > 1000
    before = set(os.listdir("/dev/fd"))
    with StateStore(tmp_path / "model"):
        (new,) = set(os.listdir("/dev/fd")) - before
    assert int(new) >= SELECTABLE


@pytest.fixture
def crowd(monkeypatch):
    monkeypatch.setattr("time.monotonic", lambda: 0.0)
    rota = Rota()
    for member in range(1000):
        rota.join(str(member))
    return rota


def test_visits_are_spread_and_reach_everyone_in_five_seconds(crowd):
    visits = [crowd.visits(0.1 * step + 1e-6) for step in range(1, 54)]
    assert max(map(len, visits)) <= 60
    assert [int(member) for some in visits for member in some][:1000] == [*range(1000)]


def test_in_a_crowd_only_a_busy_and_steady_sensor_waits(crowd):
    assert not crowd.must_wait("7", is_changing=False)
    crowd.note_turn("7", has_more=False)
    assert crowd.must_wait("7", is_changing=False)
    waits = [crowd.must_wait("7", is_changing=True) for _ in range(100)]
    assert (waits[0], waits[-1]) == (False, True)  # or a restless site would take the whole core
    crowd.visits(1.0)
    assert not crowd.must_wait("7", is_changing=False)


@pytest.mark.parametrize("has_more", [False, True])
def test_a_crowd_gathers_its_readings_only_while_no_sensor_is_behind(crowd, monkeypatch, has_more):
    naps = []
    monkeypatch.setattr("time.sleep", naps.append)
    crowd.call("8")
    crowd.note_turn("7", has_more=has_more)
    crowd.wait(0.0)
    assert len(naps) == (not has_more)
    crowd.wait(0.0)
    assert len(naps) == 1 + (not has_more)


def test_a_reload_keeps_the_header_of_a_port_and_its_line_in_progress(site, cable):
    port = cable().plug()
    run = site(entry("fan", port.path))
    rows = "".join(f"{bar:.4f},{amps:.4f}\n" for amps, bar in readings("load", 8)).encode()
    port.send(b"\nbar,amps\n" + rows + rows[:3])
    run.answered("fan", 8)
    run.reload(entry("fan", port.path, 'keep = "1d"'))
    port.send(rows[3:] + rows)
    assert run.answered("fan", 16)[:16] == ["load"] * 16
    run.answered("fan", 24)


def test_a_run_outlasts_a_reload_though_the_clock_was_set_back_a_little(bench, world, meter):
    before = bench(meter)
    before.report(2000, 20, every=1)
    world.offset -= 1.5
    before.close()
    after = bench(meter)
    after.report(2000, 20, every=1)
    assert ([change[0] for change in before.changes], after.changes) == (["running"], [])


def test_a_socket_that_hangs_up_does_not_put_the_ports_thread_to_sleep(site, monkeypatch):
    naps = []
    monkeypatch.setattr("serial.urlhandler.protocol_socket.time", Mock(sleep=naps.append))
    with socket.create_server(("127.0.0.1", 0)) as server:
        run = site(entry("far", f"socket://127.0.0.1:{server.getsockname()[1]}"))
        with server.accept()[0] as link:
            link.shutdown(socket.SHUT_WR)
            run.told("disconnected")
            assert (link.recv(1), naps) == (b"", [])


def test_hosts_that_do_not_answer_hold_up_neither_a_port_nor_the_exit(site, cable, monkeypatch):
    def time_out(address, timeout):
        dialled.append(address)
        is_over.wait(60)
        raise TimeoutError

    dialled, is_over, port = [], threading.Event(), cable().plug()
    monkeypatch.setattr("socket.create_connection", time_out)
    dead = [entry(f"far{i}", f"socket://127.0.0.1:{i + 1}") for i in range(6)]
    run = site("".join(dead) + entry("fan", port.path))
    try:
        port.send(lines("idle", 8))
        run.answered("fan", 8)
        run.listener.stop()
        wait_until(lambda: sum(not station.done for station in run.listener.stations) == 2)
    finally:
        is_over.set()
    assert (run.wait(), len(dialled)) == (None, 2)


@pytest.mark.parametrize(
    ("where", "error"),
    [
        ("storage.store.StateStore.save", OSError(errno.ENOSPC, "No space left")),
        ("runtime.monitor.Monitor.stop", ValueError("No space left")),
    ],
)
def test_a_sensor_that_fails_as_a_reload_closes_it_says_so(site, cable, monkeypatch, where, error):
    port = cable().plug()
    run = site(entry("fan", port.path))
    port.send(lines("idle", 8))
    run.answered("fan", 8)
    with monkeypatch.context() as patch:
        patch.setattr(f"slayer_edge.{where}", Mock(side_effect=error))
        run.reload(entry("fan", port.path, 'keep = "1d"'))
    assert "No space left" in run.told("error", source="fan")[0]["message"]
    port.send(lines("idle", 8))
    run.answered("fan", 16)
