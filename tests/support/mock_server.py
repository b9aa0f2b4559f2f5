"""A web server on loopback whose answers a test decides."""

import json
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit


@dataclass
class Call:
    """A request, as the server saw it."""

    target: str
    headers: dict
    origin: str
    method: str = "GET"
    body: bytes = b""
    at: float = field(default_factory=time.monotonic)

    @property
    def path(self):
        return urlsplit(self.target).path

    @property
    def queries(self):
        return parse_qs(urlsplit(self.target).query)

    @property
    def query(self):
        return {name: values[-1] for name, values in self.queries.items()}


@dataclass
class Reply:
    """A body that is neither text nor bytes is sent as JSON."""

    body: object = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    # Hang up halfway through the body.
    is_cut: bool = False
    has_length: bool = True
    stall: float = 0


@dataclass
class Server:
    url: str
    calls: list

    @property
    def paths(self):
        return [call.path for call in self.calls]


@contextmanager
def serve(answer, host="127.0.0.1", tls=None, port=0):
    """`answer(call)` gives a Reply, just a body, or None for 404. A dict of those by path does too."""
    calls = []
    respond = (lambda call: answer.get(call.path)) if isinstance(answer, dict) else answer

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length") or 0))
            calls.append(call := Call(self.path, dict(self.headers), url, self.command, body))
            reply = respond(call)
            if not isinstance(reply, Reply):
                reply = Reply("not found", 404) if reply is None else Reply(reply)
            with suppress(OSError):
                _send(self, reply)

        do_POST = do_PUT = do_DELETE = do_GET  # noqa: N815

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer((host, port), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        url = f"{'https' if tls else 'http'}://{host}:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield Server(url, calls)
        finally:
            server.shutdown()


def _send(handler, reply):
    body, kind = reply.body, "text/html; charset=utf-8"
    if not isinstance(body, str | bytes):
        body, kind = json.dumps(body), "application/json"
    body = body.encode() if isinstance(body, str) else body
    time.sleep(reply.stall)
    handler.send_response(reply.status)
    length = {"Content-Length": len(body)} if reply.has_length else {}
    for name, value in ({"Content-Type": kind} | length | reply.headers).items():
        handler.send_header(name, str(value))
    handler.end_headers()
    handler.wfile.write(body[: len(body) // 2] if reply.is_cut else body)
