"""A real broker on loopback."""

import collections
import getpass
import os
import shutil
import signal
import socket
import subprocess

import pytest
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from tests.runtime.harness import wait_until


def program(name):
    found = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin:/usr/local/sbin")
    return found or pytest.skip(f"{name} is not installed (apt-get install mosquitto openssl)")


def self_signed(folder, name):
    """Signed by itself, and good for loopback. Returns its file and that of its key."""
    files = folder / f"{name}.crt", folder / f"{name}.key"
    request = f"req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name}"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", files[0], "-keyout", files[1]]
    subprocess.run([program("openssl"), *request.split(), *names], check=True, capture_output=True)
    return tuple(map(str, files))


class Mosquitto:
    def __init__(self, folder):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url = f"mqtt://127.0.0.1:{self.port}/site"
        self._config = folder / "mosquitto.conf"
        self._process = None
        self._clients = []

    def start(self, settings="allow_anonymous true"):
        self._config.write_text(
            f"user {getpass.getuser()}\nlistener {self.port} 127.0.0.1\n{settings}\n"
        )
        command = [program("mosquitto"), "-c", self._config]
        self._process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
        wait_until(self._accepts)

    def stop(self):
        if self._process:
            self._process.kill()
            self._process.wait()
        while self._clients:
            self._clients.pop().disconnect()

    def reload(self):
        self._process.send_signal(signal.SIGHUP)

    def subscribe(self, topics="site/pump/#"):
        """A client, and the payloads that it has seen, by topic below `site/pump`."""
        seen = collections.defaultdict(list)
        client, ready = Client(CallbackAPIVersion.VERSION2), []
        client.on_subscribe = lambda *_: ready.append(True)
        client.on_message = lambda _, __, message: seen[
            message.topic.removeprefix("site/pump/")
        ].append(message.payload.decode())
        client.connect("127.0.0.1", self.port)
        client.subscribe(topics)
        client.loop_start()
        self._clients.append(client)
        wait_until(lambda: ready)
        return client, seen

    def _accepts(self):
        assert self._process.poll() is None, "Mosquitto did not start."
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0
