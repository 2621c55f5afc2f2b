import base64
import contextlib
import http.client
import json
import re
import signal
import socket
import subprocess
from html import unescape
from urllib.parse import urlsplit

import pytest
from flask import Flask

from slayer_edge.web.guard import GUESSES, Guard
from slayer_edge.web.server import Server
from slayer_edge.web.site import site_app
from tests.cli.running import cli
from tests.runtime.harness import COMMAND
from tests.web.pumps import classes, path_of, pump

PASSWORD = "größer als acht"
RENAME = json.dumps({"action": "rename", "name": "idle", "to": "rest"})


def fetch(port, path, body=None, **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("POST" if body else "GET", path, body, headers)
        response = connection.getresponse()
        response.text = response.read().decode()
    return response


def basic(password):
    return {"Authorization": "Basic " + base64.b64encode(f"me:{password}".encode()).decode()}


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    state = pump(tmp_path_factory.mktemp("site") / "boiler.state", ("idle", 60, 0))
    with Server(site_app([state]), 0) as server:
        server.state, server.key = state, urlsplit(server.address).query
        yield server


def test_every_link_works_and_no_page_does_without_the_secret(served):
    seen, waiting = set(), {f"/?{served.key}"}
    while waiting:
        seen.add(link := waiting.pop())
        response = fetch(served.port, link)
        assert response.status == 200, link
        assert "default-src 'none'" in response.headers["Content-Security-Policy"]
        assert "Set-Cookie" not in response.headers
        if "html" in response.headers["Content-Type"]:
            waiting |= (
                set(map(unescape, re.findall(r'(?:href|src)="([^"#]+)"', response.text))) - seen
            )
    assert any("bokeh" in link for link in seen)
    assert all(link.startswith("/") for link in seen)  # so it needs no network
    own = [path_of(served.state) + end for end in ("", "/parts", "/past", "/readings", "/edit")]
    for path in "/", "/parts", "/nothing", *own:
        for query in "", "?key=", "?key=%C3%A9", f"?{served.key[:-1]}":
            response = fetch(served.port, path + query)
            assert response.status == 403
            assert "Open the whole address" in response.text
            assert "boiler" not in response.text
            assert served.key[4:] not in response.text


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "evil.example"},
        {"Host": "localhost.evil.example"},
        {"Host": "evil.example@localhost"},
        {"Host": "192.0.2.1"},
        {"Host": "["},
        {"Origin": "http://evil.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
)
def test_a_foreign_host_or_origin_is_refused_even_with_the_secret(served, headers):
    edit = f"{path_of(served.state)}/edit?{served.key}"
    refusal = fetch(served.port, f"/?{served.key}", **headers)
    assert (refusal.status, served.key[4:] in refusal.text) == (403, False)
    assert (
        fetch(served.port, edit, RENAME, Content_Type="application/json", **headers).status == 403
    )
    assert classes(served.state) == ["idle", "busy"]


def test_a_tunnel_works_and_a_form_changes_nothing(served):
    tunnel = {"Host": "localhost:9", "Origin": "http://localhost:9"}
    assert fetch(served.port, f"/?{served.key}", **tunnel).status == 200
    edit = f"{path_of(served.state)}/edit?{served.key}"
    assert fetch(served.port, edit, RENAME, Content_Type="text/plain").status == 403
    assert classes(served.state) == ["idle", "busy"]


def test_on_other_interfaces_it_asks_for_the_password_and_limits_guesses():
    app = Flask(__name__)
    app.add_url_rule("/", "page", lambda: "private")
    Guard(app, "0.0.0.0", PASSWORD, ["Plant.example"])

    def status(host="192.0.2.1:80", client="192.0.2.7", **headers):
        request = {"headers": {"Host": host, **headers}, "environ_base": {"REMOTE_ADDR": client}}
        return app.test_client().get("/", **request).status_code

    assert status() == 401
    for host in "192.0.2.1", "plant.example", socket.gethostname():
        assert status(host, **basic(PASSWORD)) == 200
    assert status("evil.example", **basic(PASSWORD)) == 403
    assert {status(**basic("wrong")) for _ in range(GUESSES)} == {401}
    assert status(**basic(PASSWORD)) == 429
    assert status(client="192.0.2.8", **basic(PASSWORD)) == 200


def test_mistakes_are_refused_at_the_start(served, tmp_path, monkeypatch):
    monkeypatch.delenv("SLAYER_PAGE_PASSWORD", raising=False)
    (tmp_path / "short").write_text("abc\n")
    (tmp_path / "site.toml").write_text("[[sensor]]\nsorce = 1\n")
    for arguments, message in [
        ([tmp_path, "--host", "0.0.0.0"], "needs a password"),
        ([tmp_path, "--password-file", tmp_path / "short"], "8 or more characters"),
        ([tmp_path, "--port", served.port], f"Port {served.port} is in use"),
        ([tmp_path / "typo.state"], "There is no "),
        ([tmp_path / "site.toml"], "sorce"),
    ]:
        result = cli("serve", *arguments)
        assert result.exit_code == 1
        assert message in result.stderr


def test_the_command_takes_a_password_as_notepad_saves_it_and_stops_cleanly(served, tmp_path):
    (tmp_path / "password").write_text(f"{PASSWORD}\r\n", "utf-8-sig")
    command = [COMMAND, "serve", served.state, "--port=0", "--password-file", tmp_path / "password"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as run:
        try:
            address = urlsplit(run.stdout.readline().split()[-1])
            assert (address.hostname, address.query) == ("127.0.0.1", "")
            assert "Basic" in fetch(address.port, "/").headers["WWW-Authenticate"]
            assert "boiler" in fetch(address.port, "/", **basic(PASSWORD)).text
        finally:
            run.send_signal(signal.SIGTERM)
        assert (run.wait(60), run.stderr.read()) == (0, "")
