"""Client certificates, for reading and for publishing."""

import ssl
import subprocess

import pytest

from slayer_edge import SlayerError
from slayer_edge.runtime.outputs.mqtt import Mqtt
from slayer_edge.runtime.plan import Settings
from slayer_edge.sources.broker import parse_broker, unusable_files
from slayer_edge.sources.broker_client import BrokerClient
from slayer_edge.sources.opener import open_source
from slayer_edge.sources.source import Access
from tests.cli.running import cli
from tests.runtime.harness import wait_until
from tests.runtime.mosquitto import program, self_signed


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keys")
    for name in "broker", "ours", "stranger":
        self_signed(folder, name)
    certificate, key = ((folder / f"ours.{end}").read_text() for end in ("crt", "key"))
    (folder / "both.pem").write_text(certificate + key, newline="\r\n", encoding="utf-8-sig")
    (folder / "cut.key").write_text(key[:90])
    locking = [
        "pkey",
        "-aes128",
        "-passout",
        "pass:s3cret",
        "-in",
        "ours.key",
        "-out",
        "locked.key",
    ]
    subprocess.run([program("openssl"), *locking], check=True, cwd=folder)
    return folder


def access(files, certificate, key):
    certificate, key = (name and str(files / name) for name in (certificate, key))
    return Access(mqtt_ca=str(files / "broker.crt"), mqtt_cert=certificate, mqtt_key=key)


@pytest.mark.parametrize("highest", ["TLSv1_2", "TLSv1_3"])
def test_a_broker_that_wants_a_certificate_gets_one_or_says_so(broker, files, highest):
    broker.start(
        f"certfile {files}/broker.crt\nkeyfile {files}/broker.key\ncafile {files}/ours.crt\n"
        "require_certificate true\nuse_identity_as_username true"
    )
    url = f"mqtts://127.0.0.1:{broker.port}/a"
    for certificate, key, outcome in [
        (None, None, "Give --mqtt-cert and --mqtt-key, or mqtt_cert and mqtt_key with --config"),
        ("stranger.crt", "stranger.key", f"it does not accept {files}/stranger.crt"),
        ("ours.crt", "ours.key", None),
    ]:
        login = parse_broker(url, access(files, certificate, key))
        login.tls.maximum_version = ssl.TLSVersion[highest]
        client = BrokerClient(login, "test")
        client.start()
        wait_until(lambda client=client: client.problem or client.connections)
        assert outcome in client.problem if outcome else client.is_connected()
        client.disconnect()
    open_source(url, access(files, "both.pem", None)).close()


@pytest.mark.parametrize(
    ("certificate", "key", "said"),
    [
        ("ours.crt", "stranger.key", "stranger.key is not the key of"),
        ("ours.crt", "locked.key", "locked.key is encrypted"),
        ("ours.crt", "cut.key", "Cannot use .*ours.crt and its key"),
        ("ours.crt", None, "ours.crt holds no PEM private key.* mqtt_key with --config"),
        ("ours.key", "ours.crt", "ours.key holds no PEM certificate"),
        ("ours.crt", "absent.key", "Cannot read .*absent.key"),
        (None, "ours.key", "--mqtt-key needs --mqtt-cert"),
    ],
)
def test_a_bad_certificate_is_refused_before_any_connection(files, certificate, key, said):
    settings = Settings(access(files, certificate, key), mqtt="mqtts://127.0.0.1:1")
    with pytest.raises(SlayerError, match=said):
        Mqtt("north", []).check([Settings(), settings])


def test_files_are_for_the_urls_that_can_use_them_and_one_must(files):
    given, plain = access(files, "ours.crt", "ours.key"), "mqtt://127.0.0.1/a"
    assert parse_broker(plain, given).tls is None
    assert not unusable_files([plain, "mqtts://pi@127.0.0.1"])
    for option, want in ("cert", "a URL that starts with mqtts://"), ("password-file", "a user"):
        said = cli("record", plain, f"--mqtt-{option}", given.mqtt_cert).stderr
        assert f"--mqtt-{option} needs {want}" in said
