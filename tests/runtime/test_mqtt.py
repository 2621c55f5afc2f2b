"""Against a real Mosquitto that each test starts on loopback."""

import itertools
import json
import os
import signal
import subprocess

import pytest

from slayer_edge import SlayerError, Tracker
from slayer_edge.parsing.commands import LateLabel
from slayer_edge.runtime.names import parse_label
from slayer_edge.runtime.outputs.mqtt_link import QUEUE_MESSAGES
from slayer_edge.sources.broker import parse_broker
from tests.runtime.harness import BUSY, IDLE, LIGHT, TAUGHT, lesson, wait_until
from tests.runtime.mosquitto import program, self_signed


def labels(seen):
    return [json.loads(payload)["label"] for payload in seen["label"]]


def test_changes_and_events_are_published_and_labels_are_ignored(broker, listen, cable):
    broker.start()
    client, seen = broker.subscribe()
    port = cable().plug()
    run = listen(port.path, "--name", "pump", "--mqtt", broker.url, *LIGHT)
    wait_until(lambda: seen["status"] == ["online"])
    client.publish("site/pump/label/set", "intruder")
    wait_until(lambda: seen["label/set"])
    port.send(lesson() + IDLE * 20 + BUSY * 20)
    answers = run.answers(TAUGHT + 40)
    port.unplug()
    wait_until(lambda: len(labels(seen)) > 1 and labels(seen)[-1] is None)
    assert labels(seen)[-3:] == ["idle", "busy", None]
    assert [json.loads(payload)["n"] for payload in seen["label"][-3:-1]] == [TAUGHT, TAUGHT + 20]
    assert {"calibrated", "disconnected"} <= {json.loads(e)["event"] for e in seen["event"]}
    assert answers[-1]["label"] == "busy"
    assert run.stop() == 0
    wait_until(lambda: seen["status"] == ["online", "offline"])
    assert "intruder" not in run.stderr + str(run.rows)


def test_labels_are_taken_when_switched_on_and_a_kill_sends_the_will(broker, listen):
    broker.start()
    client, seen = broker.subscribe()
    client.publish("site/pump/label/set", "stale", retain=True)
    wait_until(lambda: seen["label/set"])
    run = listen("-", "--name", "pump", "--mqtt", broker.url, "--mqtt-labels", *LIGHT)
    wait_until(lambda: seen["status"] == ["online"])

    def send_label(text, count):
        client.publish("site/pump/label/set", text)
        client.publish("site/pump/label/set", "{}")  # its refusal shows that `text` has arrived
        run.events("label_refused", count)

    run.send(lesson() + IDLE * 40)
    run.answers(TAUGHT + 40)
    send_label("jammed", 1)
    run.send(b"".join(b"-2%d.%d,30.%d,\n" % (i % 2, i % 7, i % 9) for i in range(60)))
    run.answers(TAUGHT + 100)
    send_label("", 2)
    run.send(b"-20.5,30.4,\n" + IDLE * 60)
    after = [answer["label"] for answer in run.answers(TAUGHT + 161)[TAUGHT + 100 :]]
    assert (after[0], after[-1]) == ("jammed", "idle")
    assert "stale" not in str(run.rows)
    run.process.kill()
    wait_until(lambda: seen["status"][-1] == "offline")


def test_an_outage_blocks_nothing_and_drops_are_counted(broker, listen):
    broker.start()
    run = listen("-", "--name", "pump", "--mqtt", broker.url, *LIGHT)
    run.send(lesson())
    run.events("mqtt_connected")
    run.answers(TAUGHT)
    broker.stop()
    run.events("mqtt_disconnected")
    run.send(lesson().partition(b"\n")[2] * 15)  # each row is a change of label
    changes = 15 * TAUGHT
    run.answers(TAUGHT + changes)

    broker.start()
    dropped = run.events("mqtt_dropped")[0]["dropped"]
    assert changes - QUEUE_MESSAGES <= dropped <= changes - QUEUE_MESSAGES + TAUGHT + 20
    _, seen = broker.subscribe()
    wait_until(lambda: seen["label"] and json.loads(seen["label"][-1])["n"] == TAUGHT + changes - 1)
    wait_until(lambda: seen["status"][-1:] == ["online"])


def test_a_will_left_by_a_power_cut_does_not_outlive_the_restart(broker, listen):
    broker.start()
    _, seen = broker.subscribe()
    arguments = "-", "--name", "pump", "--mqtt", broker.url, *LIGHT
    before = listen(*arguments)
    wait_until(lambda: seen["status"] == ["online"])
    before.process.send_signal(signal.SIGSTOP)  # its connection stays open, and says nothing
    listen(*arguments).events("mqtt_connected")
    wait_until(lambda: seen["status"].count("online") == 2)
    before.stop(signal.SIGKILL)
    _, later = broker.subscribe()
    assert wait_until(lambda: later["status"]) == ["online"]


def test_a_stuck_reader_holds_up_neither_mqtt_nor_saving(broker, listen, cable, tmp_path):
    broker.start()
    _, seen = broker.subscribe()
    port, state, (read, write) = cable().plug(), tmp_path / "model", os.pipe()
    options = "--name", "pump", "--mqtt", broker.url, "--state", state, "--checkpoint-every", 0.1
    run = listen(port.path, *options, *LIGHT, stdout=write)
    os.close(write)
    port.send(lesson() + IDLE * 20_000 + BUSY * 50)
    wait_until(lambda: state.exists() and Tracker.load(state).samples == TAUGHT + 20_050)
    port.unplug()
    wait_until(lambda: "disconnected" in str(seen["event"]) and labels(seen)[-1] is None)
    wait_until(lambda: "output_stalled" in str(seen["event"]))

    with open(read, "rb") as pipe:
        rows = map(json.loads, pipe)
        kept = list(itertools.takewhile(lambda row: row.get("event") != "output_resumed", rows))
    numbers = [row["n"] for row in kept if "label" in row]
    assert numbers == list(range(len(numbers)))
    run.says("lines were dropped")


def test_tls_is_verified_and_the_password_is_used_but_never_shown(broker, listen, tmp_path):
    (certificate, key), users = self_signed(tmp_path, "test"), tmp_path / "users"
    users.write_text("pi:s3cret\n")
    subprocess.run([program("mosquitto_passwd"), "-U", users], check=True, capture_output=True)
    (tmp_path / "password").write_text("s3cret\r\n")
    broker.start(f"certfile {certificate}\nkeyfile {key}\npassword_file {users}")

    def attempt(host, *options, password="s3cret"):
        url, env = f"mqtts://pi@{host}:{broker.port}", {"SLAYER_MQTT_PASSWORD": password}
        name = "--name", len(options)
        return listen("-", "--mqtt", url, *name, *options, *LIGHT, env=os.environ | env)

    trusting = ("--mqtt-ca", certificate)
    from_file = ("--mqtt-password-file", tmp_path / "password")
    outcomes = [
        (attempt("127.0.0.1"), "certificate is not trusted"),
        (attempt("localhost", *trusting), "Hostname mismatch"),
        (attempt("127.0.0.1", *trusting, password="s3cret-typo"), "Not authorized"),
        (attempt("127.0.0.1", *trusting), "Publishing to"),
        (attempt("127.0.0.1", *trusting, *from_file, password=""), "Publishing to"),
    ]
    for run, outcome in outcomes:
        run.says(outcome)
        assert "s3cret" not in run.stderr + str(run.rows)


@pytest.mark.parametrize(
    "url",
    [
        "mqtt://pi:s3cret@localhost",
        "mqtt://pi:s3cret/#?@localhost",
        "pi:s3cret@localhost",
        "mqtt://localhost?password=s3cret",
        "mqtt://pi:s3cret",
        "http://localhost:80",
        "mqtt://localhost/a/#",
        "mqtt://localhost/+/b",
        "mqtt://",
    ],
)
def test_a_bad_url_is_refused_without_being_repeated(url):
    with pytest.raises(SlayerError) as refusal:
        parse_broker(url)
    assert "s3cret" not in str(refusal.value)


def test_label_payloads():
    assert parse_label(b"door open\n") == "door open"
    assert parse_label(b"idle n=12") == LateLabel("idle", 12)
    assert parse_label(b"") is None
    for payload in (b"idle n=x", b'{"label": "idle"}', b"a\nb", b"\xff", b"x" * 300, b"\x1b[2J"):
        with pytest.raises(SlayerError):
            parse_label(payload)
