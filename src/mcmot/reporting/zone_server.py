"""The zone editor's server. It listens on loopback, and answers only the page at its secret address."""

import json
import secrets
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from mcmot.errors import McmotError
from mcmot.reporting.zone_editor import ZoneEditor

MAX_REQUEST_BYTES = 1_000_000


class ZoneServer(ThreadingHTTPServer):
    """`serve_forever` returns when the page's Done is pressed."""

    def __init__(self, editor: ZoneEditor, port: int = 0) -> None:
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except (OSError, OverflowError) as error:
            raise McmotError(f"Cannot listen on port {port} ({error}). Give another --port, or none.") from error
        self.editor, self.secret, self.lock = editor, secrets.token_urlsafe(24), threading.Lock()
        self.url = f"http://127.0.0.1:{self.server_address[1]}/{self.secret}/"


class _Handler(BaseHTTPRequestHandler):
    server: ZoneServer
    timeout = 30

    def do_GET(self) -> None:
        if self._action() != "":
            return self._refuse(HTTPStatus.FORBIDDEN, "Open the address that `mcmot zones` printed.")
        try:
            self._send(HTTPStatus.OK, self.server.editor.page(), "text/html; charset=utf-8")
        except McmotError as error:
            self._refuse(HTTPStatus.CONFLICT, str(error))

    def do_POST(self) -> None:
        editor, action = self.server.editor, self._action()
        actions = {"pictures": editor.pictures, "count": editor.count, "save": editor.save, "done": lambda _: {}}
        if action not in actions or self.headers["Origin"] != f"http://{self.headers['Host']}":
            return self._refuse(HTTPStatus.FORBIDDEN, "Only the page that `mcmot zones` opened may do this.")
        try:
            request = self._request()
            with self.server.lock:
                answer = actions[action](request)
        except McmotError as error:
            return self._refuse(HTTPStatus.BAD_REQUEST, str(error))
        self._send(HTTPStatus.OK, json.dumps(answer).encode(), "application/json")
        if action == "done":
            self.server.shutdown()

    def _action(self) -> str | None:
        """What follows the secret. The host is checked too, since a site can point its own name at loopback."""
        secret, _, action = self.path.removeprefix("/").partition("/")
        local = self.headers.get("Host", "").partition(":")[0] in ("127.0.0.1", "localhost")
        return action if local and secrets.compare_digest(secret.encode(), self.server.secret.encode()) else None

    def _request(self) -> dict[str, Any]:
        try:
            length = int(self.headers.get("Content-Length", ""))
            request = json.loads(self.rfile.read(length)) if 0 < length <= MAX_REQUEST_BYTES else None
        except (ValueError, RecursionError):
            request = None
        if not isinstance(request, dict):
            raise McmotError(f"A request must be a JSON object of at most {MAX_REQUEST_BYTES:,} bytes.")
        return request

    def _refuse(self, status: HTTPStatus, message: str) -> None:
        self._send(status, message.encode(errors="replace"), "text/plain; charset=utf-8")

    def _send(self, status: HTTPStatus, body: bytes, kind: str) -> None:
        self.send_response(status)
        headers = {"Content-Type": kind, "Content-Length": str(len(body)), "Cache-Control": "no-store"}
        for name, value in (headers | {"X-Frame-Options": "DENY", "X-Content-Type-Options": "nosniff"}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """Requests are not logged: their paths hold the secret."""
