"""Who may see a page.

The secret travels in each address, and never in a cookie: a browser sends a host's cookies to all
its ports, and so to another user's server. A password goes by HTTP's Basic scheme, which a browser
keeps to one port.
"""

import hmac
import ipaddress
import secrets
import socket
import threading
import time
from collections.abc import Iterable
from typing import Any
from urllib.parse import urlsplit

from flask import Flask, Response, request
from werkzeug.datastructures import WWWAuthenticate
from werkzeug.exceptions import Forbidden, TooManyRequests, Unauthorized

KEY = "key"
OPEN_ENDPOINTS = ("static", "library")  # the same files in every install
GUESSES, GUESS_SECONDS = 10, 60

HEADERS = {
    # The chart library styles its own elements.
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; connect-src 'self'; "
    "style-src 'self' 'unsafe-inline'; img-src 'self' data:; form-action 'self'; "
    "base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Guard:
    """Asks for the password if there is one, and otherwise for a secret that is new each start."""

    def __init__(self, app: Flask, host: str, password: str | None, names: Iterable[str]) -> None:
        self.secret = None if password else secrets.token_urlsafe(24)
        self._password = password
        self._is_public = not is_loopback(host)
        self._names = {"localhost", host.lower(), *(name.lower() for name in names)}
        if self._is_public:
            machine = socket.gethostname().lower()
            self._names |= {machine, f"{machine}.local"}
        self._guesses: list[tuple[float, str | None]] = []
        self._guessing = threading.Lock()
        app.before_request(self._admit)
        app.after_request(self._add_headers)
        app.url_defaults(self._add_secret)

    def _admit(self) -> None:
        host = request.headers.get("Host", "").lower()
        if not self._is_ours(host):
            raise Forbidden(
                "This page does not answer to that host name. Open the address that slayer-edge "
                "printed, or give the name to `serve --allow-host`."
            )
        if request.headers.get("Origin") not in (None, f"http://{host}", f"https://{host}"):
            raise Forbidden("Another site may not use this page. Open it in a tab of its own.")
        if request.endpoint in OPEN_ENDPOINTS:
            return
        if self._password:
            self._check_password(self._password)
        elif not self._has_secret():
            raise Forbidden(
                "Open the whole address that slayer-edge printed when it started. "
                "It ends in a secret, which is new at each start."
            )
        # A form on another site can send a remembered password, but it cannot send JSON.
        if request.method not in ("GET", "HEAD") and not request.is_json:
            raise Forbidden("Send a change as JSON.")

    def _is_ours(self, host: str) -> bool:
        """Any port will do, so that a tunnel works. Only a name can be pointed at us by others."""
        try:
            name = "" if "@" in host else urlsplit(f"//{host}").hostname or ""
            if name in self._names or is_loopback(name):
                return True
            ipaddress.ip_address(name)
        except ValueError:
            return False
        return self._is_public

    def _check_password(self, password: str) -> None:
        given = request.authorization and request.authorization.password
        with self._guessing:
            now = time.monotonic()
            self._guesses = [g for g in self._guesses if g[0] > now - GUESS_SECONDS]
            if sum(client == request.remote_addr for _, client in self._guesses) >= GUESSES:
                raise TooManyRequests("Too many wrong passwords. Try again in a minute.")
            if given and _same(given, password):
                return
            if given:
                self._guesses.append((now, request.remote_addr))
        raise Unauthorized(
            "Reload this page, and give its password. Any user name will do.",
            www_authenticate=WWWAuthenticate("basic", {"realm": "slayer-edge", "charset": "UTF-8"}),
        )

    def _add_headers(self, response: Response) -> Response:
        response.headers.update(HEADERS)
        if request.endpoint not in OPEN_ENDPOINTS:
            response.headers["Cache-Control"] = "no-store"
        return response

    def _add_secret(self, endpoint: str, values: dict[str, Any]) -> None:
        # Only for one who has shown it, so that no page of refusal can give it away.
        if self.secret and endpoint not in OPEN_ENDPOINTS and self._has_secret():
            values[KEY] = self.secret

    def _has_secret(self) -> bool:
        return _same(request.args.get(KEY, ""), self.secret or "")


def _same(given: str, wanted: str) -> bool:
    return hmac.compare_digest(*(text.encode(errors="replace") for text in (given, wanted)))
