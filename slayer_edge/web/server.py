"""Makes an app, and serves it behind the guard.

app = make_app()
app.add_url_rule("/", view_func=...)
Server(app).run()  # prints the address; returns after Ctrl-C, SIGTERM or `stop`
"""

import errno
import importlib.util
import logging
import signal
import socket
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

import click
import waitress
from flask import Flask, Response, jsonify, render_template, request, send_from_directory
from flask.typing import ResponseReturnValue
from waitress import wasyncore
from werkzeug.exceptions import HTTPException, InternalServerError, NotFound

from slayer_edge.errors import SlayerError
from slayer_edge.messages import say
from slayer_edge.signals import handling
from slayer_edge.web import zone
from slayer_edge.web.guard import KEY, Guard, is_loopback

LOOPBACK = "127.0.0.1"  # not `localhost`, which may lead to another user's server on ::1
USUAL_PORT = 8750
MAX_REQUEST_BYTES = 1_000_000
THREADS = 6  # an edit waits for its listener, and must not hold up the overview


def make_app() -> Flask:
    """An app with the shared files and error pages. A view may raise a SlayerError."""
    app = Flask(__package__ or __name__)
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    app.jinja_env.globals["zone_changes"] = zone.changes
    app.add_url_rule("/library/<any('bokeh.min.js', 'bokeh-api.min.js'):name>", "library", _library)
    app.register_error_handler(Exception, _explain)
    return app


class Server:
    """Listens from the moment that it is made. Use `run`, or `with` to serve from a thread."""

    def __init__(
        self,
        app: Flask,
        port: int | None = None,
        host: str = LOOPBACK,
        password: str | None = None,
        names: Iterable[str] = (),
    ) -> None:
        """With no `port`, it takes the usual one, or else any that is free."""
        if not (password or is_loopback(host)):
            raise SlayerError(
                f"Other machines can reach {host}, so the page needs a password. Put it in a file "
                "named by --password-file, or in SLAYER_PAGE_PASSWORD."
            )
        host = LOOPBACK if host == "localhost" else host
        secret = Guard(app, host, password, names).secret
        listening = _listen(host, port)
        shown = socket.gethostname() if host in ("0.0.0.0", "::") else host
        self.port: int = listening.getsockname()[1]
        self.origin = f"http://{f'[{shown}]' if ':' in shown else shown}:{self.port}"
        self.address = f"{self.origin}/" + (f"?{KEY}={secret}" if secret else "")
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # a busy moment is no news
        self._channels: dict[int, Any] = {}
        self._server: Any = waitress.create_server(
            app,
            self._channels,
            sockets=[listening],
            threads=THREADS,
            ident="slayer-edge",
            max_request_body_size=MAX_REQUEST_BYTES,
        )
        self._is_stopping = False
        self._thread = threading.Thread(target=self._serve, name="page", daemon=True)

    def run(self) -> None:
        """Print the address, and serve until Ctrl-C, SIGTERM or `stop`."""
        is_main = threading.current_thread() is threading.main_thread()
        numbers = (signal.SIGINT, signal.SIGTERM) if is_main else ()
        with handling(dict.fromkeys(numbers, lambda *_: self.stop())):
            click.echo(f"Open {self.address}")
            self._serve()

    def stop(self) -> None:
        """From any thread. A view may call it: its own answer is still sent."""
        self._is_stopping = True

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self._thread.join()

    def _serve(self) -> None:
        while not self._is_stopping:
            wasyncore.loop(0.1, map=self._channels, count=1)
        self._server.task_dispatcher.shutdown()  # waits for the views that are at work
        wasyncore.loop(0, map=self._channels, count=3)  # sends what they wrote
        wasyncore.close_all(self._channels)


def _listen(host: str, port: int | None) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, USUAL_PORT if port is None else port), family=family)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            if port is None:
                return _listen(host, 0)
            raise SlayerError(f"Port {port} is in use. Choose another with --port.") from None
        if error.errno == errno.EACCES:
            raise SlayerError(f"You may not use port {port}. Give --port one above 1023.") from None
        raise SlayerError(
            f"Cannot listen on {host}. Give --host an address of this machine, or 0.0.0.0 for all."
        ) from None


def _library(name: str) -> Response:
    """The chart library, from its own wheel. Importing it would take a second."""
    found = importlib.util.find_spec("bokeh")
    if not (found and found.origin):
        raise NotFound
    return send_from_directory(Path(found.origin).parent / "server/static/js", name)


def _explain(error: Exception) -> ResponseReturnValue:
    headers = []
    if isinstance(error, HTTPException):
        status, message = error.code or 500, error.description
        headers = [header for header in error.get_headers() if header[0] != "Content-Type"]
        if message == NotFound.description:
            message = "There is no such page. Open the address that slayer-edge printed."
    elif isinstance(error, SlayerError | OSError):
        status, message = 400, str(error)
    else:
        say(f"The page {request.path} failed: {error!r}")
        status = InternalServerError.code
        message = "This page failed. Reload it. The terminal that runs slayer-edge has the cause."
    if request.is_json or request.accept_mimetypes.best == "application/json":
        return jsonify(error=message), status, headers
    return render_template("error.html", status=status, message=message), status, headers
