"""The console's HTTP server. It acts with the operator's AWS credentials, so it must obey its own page alone."""

import secrets
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from urllib.parse import parse_qsl

from pollhook.model.exact_json import Json, dumps
from pollhook_cli.console.views import Views
from pollhook_cli.failure import ExitCode, Failure
from pollhook_cli.remote.client import Client

_ASSETS = {
    "/": ("index.html", "text/html"),
    "/console.css": ("console.css", "text/css"),
    "/icon.svg": ("icon.svg", "image/svg+xml"),
} | {f"/{name}.js": (f"{name}.js", "text/javascript") for name in ("main", "api", "dom", "fleet", "subscription")}

_HEADERS = {
    # Trusted Types make the browser refuse any attempt to turn text into markup.
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}
_STATUSES = {ExitCode.BAD_INPUT: HTTPStatus.BAD_REQUEST, ExitCode.NOT_FOUND: HTTPStatus.NOT_FOUND}


class ConsoleServer(ThreadingHTTPServer):
    def __init__(self, client: Client, port: int) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.views = Views(client)
        self.key = secrets.token_urlsafe(24)

    @property
    def link(self) -> str:
        """The key is in the fragment, which a browser sends nowhere."""
        return f"http://127.0.0.1:{self.server_port}/#key={self.key}"


class _Handler(BaseHTTPRequestHandler):
    server: ConsoleServer
    timeout = 30

    def do_GET(self) -> None:
        path, _, query = self.path.partition("?")
        # A site that points its own name at 127.0.0.1 still sends that name.
        if self.headers.get("Host", "").partition(":")[0] not in ("127.0.0.1", "localhost"):
            self._send_json(HTTPStatus.FORBIDDEN, {"detail": "The console answers on 127.0.0.1 only."})
        elif self.command == "GET" and path in _ASSETS:
            name, content_type = _ASSETS[path]
            self._send(HTTPStatus.OK, content_type, (files("pollhook_cli.console") / "page" / name).read_bytes())
        elif not secrets.compare_digest(self.headers.get("X-Console-Key", "").encode(), self.server.key.encode()):
            self._send_json(HTTPStatus.FORBIDDEN, {"detail": "Open the link that pollhook console printed."})
        else:
            try:
                self._send_json(HTTPStatus.OK, self.server.views.answer(self.command, path, dict(parse_qsl(query))))
            except Failure as failure:
                self._send_json(_STATUSES.get(failure.code, HTTPStatus.BAD_GATEWAY), {"detail": str(failure)})

    do_POST = do_GET

    def _send_json(self, status: HTTPStatus, value: Json) -> None:
        self._send(status, "application/json", dumps(value))

    def _send(self, status: HTTPStatus, content_type: str, body: bytes) -> None:
        headers = _HEADERS | {"Content-Type": f"{content_type}; charset=utf-8", "Content-Length": str(len(body))}
        with suppress(ConnectionError):  # the tab was closed
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        """A page that refreshes itself would flood the terminal."""
