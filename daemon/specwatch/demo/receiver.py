"""A webhook on this computer, which stands in for the supervisor's inbox."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass(frozen=True)
class Inbox:
    url: str
    messages: list[tuple[str, str]]  # title and text


@contextmanager
def local_inbox() -> Iterator[Inbox]:
    messages: list[tuple[str, str]] = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            sent = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            messages.append((sent["title"], sent["message"]))
            self.send_response(200)
            self.end_headers()

        def log_message(self, format: str, *args: object) -> None:
            """The demo tells its own story."""

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield Inbox(f"json://127.0.0.1:{server.server_port}/", messages)
        finally:
            server.shutdown()
