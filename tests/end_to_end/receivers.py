"""A real SMTP server and a real HTTP server on loopback, which keep what they are sent."""

import asyncio
import email
import email.policy
import json
import re
import socket
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.smtp import SMTP, AuthResult


@dataclass(frozen=True)
class Received:
    title: str
    body: str
    attachments: dict[str, bytes] = field(default_factory=dict)
    # The mail addresses, or the path with its query.
    to: tuple[str, ...] = ()

    @property
    def alert_id(self):
        found = re.search(r"^Alert id: (\w+)", self.body, re.MULTILINE)
        return found and found[1]


class Receiver:
    """Its port stays reserved while it is stopped, so that nothing else can get what is meant for it."""

    def __init__(self):
        self.messages = []
        self._reservation = _bound(0)
        self.port = self._reservation.getsockname()[1]
        self.running = False

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        self._reservation.close()

    def start(self):
        if not self.running:
            self._serve(_bound(self.port))
            self.running = True

    def stop(self):
        if self.running:
            self._close()
            self.running = False

    def titled(self, text):
        return [message for message in self.messages if text in message.title]


def _bound(port):
    bound = socket.socket()
    bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    bound.bind(("127.0.0.1", port))
    return bound


class HttpReceiver(Receiver):
    """With `tls`, a server's SSL context, it speaks HTTPS. A status of 3xx redirects to a page that answers 200."""

    def __init__(self, tls=None):
        super().__init__()
        self._tls, self.logins = tls, []
        self.url = f"{'jsons' if tls else 'json'}://127.0.0.1:{self.port}/alerts"
        self.pings = []
        self.refused = 0
        self.status_for = lambda message: 200

    def _serve(self, bound):
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def handle(self):
                if not receiver._tls:
                    return super().handle()
                self.finish()
                with receiver._tls.wrap_socket(self.request, server_side=True) as self.request:
                    self.setup()
                    return super().handle()

            def do_POST(self):
                try:
                    sent = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                except (ValueError, TypeError):  # the sender was killed
                    return
                if "message" not in sent:  # a card for Teams
                    blocks = sent["attachments"][0]["content"]["body"]
                    sent = {"title": blocks[0]["text"], "message": blocks[1]["text"]}
                receiver.logins += self.headers.get_all("Authorization", [])
                message = Received(sent["title"], sent["message"], to=(self.path,))
                status = receiver.status_for(message)
                if status == 200:
                    receiver.messages.append(message)
                else:
                    receiver.refused += 1
                self._answer(status)

            def do_GET(self):
                receiver.pings.append(self.path)
                self._answer(200)

            def _answer(self, status):
                self.send_response(status)
                if 300 <= status < 400:
                    self.send_header("Location", "/moved")
                self.send_header("Content-Length", "0")
                self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(bound.getsockname(), Handler, bind_and_activate=False)
        self._server.socket.close()
        self._server.socket = bound
        self._server.handle_error = lambda *_: None
        self._server.server_activate()
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def _close(self):
        self._server.shutdown()
        self._server.server_close()


class SmtpReceiver(Receiver):
    """`starttls` or `tls` is a server's SSL context. It takes a login with or without TLS, and notes which."""

    def __init__(self, *, starttls=None, tls=None, password=None):
        super().__init__()
        self._starttls, self._tls, self.password = starttls, tls, password
        self.logins, self.unknown, self.refused = [], set(), 0
        self.url = f"mailto://127.0.0.1:{self.port}?from=specwatch@example.org&to=supervisor@example.org"
        self.refuses_attachments = False

    def _authenticate(self, server, session, envelope, mechanism, login):
        self.logins.append("TLS" if server.transport.get_extra_info("ssl_object") else "plain")
        return AuthResult(success=login.password.decode() == self.password, handled=False)

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address in self.unknown:
            self.refused += 1
            return "550 No such mailbox"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        mail = email.message_from_bytes(envelope.content, policy=email.policy.default)
        attachments = {part.get_filename(): part.get_payload(decode=True) for part in mail.iter_attachments()}
        if attachments and self.refuses_attachments:
            return "550 No attachments"
        body = mail.get_body(("html", "plain")).get_content().replace("\r\n", "\n")
        self.messages.append(Received(str(mail["Subject"]), body, attachments, tuple(envelope.rcpt_tos)))
        return "250 OK"

    def _serve(self, bound):
        bound.listen()
        listening = threading.Event()

        async def serve():
            self._loop, self._stopped = asyncio.get_running_loop(), asyncio.Event()
            sessions = []

            def session():
                login = {"authenticator": self._authenticate, "auth_require_tls": False}
                new = SMTP(self, hostname="localhost", tls_context=self._starttls, **login)
                sessions[:] = [*(one for one in sessions if one.transport), new]
                return sessions[-1]

            server = await self._loop.create_server(session, sock=bound, ssl=self._tls)
            listening.set()
            await self._stopped.wait()
            server.close()
            for one in sessions:
                if one.transport:
                    one.transport.abort()

        self._thread = threading.Thread(target=lambda: asyncio.run(serve()), daemon=True)
        self._thread.start()
        listening.wait()

    def _close(self):
        self._loop.call_soon_threadsafe(self._stopped.set)
        self._thread.join()
