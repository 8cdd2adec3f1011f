"""The page's process. The daemon starts it, and talks to it in lines of JSON on its standard input and output."""

import json
import logging
import os
import socket
import threading
from pathlib import Path
from queue import SimpleQueue

from waitress.server import create_server

from specwatch.config.access import Access
from specwatch.ledger.store import Ledger
from specwatch.system import lower_priority, on_signals
from specwatch.web.app import MAX_REQUEST_BYTES, create_app
from specwatch.web.ledger_client import LedgerClient
from specwatch.web.site import Site


def main() -> None:
    # A service manager signals all of the daemon's processes; this one ends when the daemon does.
    on_signals(lambda: None, lambda: None)
    logging.basicConfig(level=logging.ERROR, format="page: %(message)s")
    # On Windows, loading a library can hang while a thread waits on the standard input, so the pipe moves elsewhere.
    from_daemon = os.fdopen(os.dup(0), encoding="utf-8")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    if not (line := from_daemon.readline()):
        return
    orders = json.loads(line)
    ledger, access = Ledger(Path(orders.pop("state"))), Access(**orders)
    try:
        family = socket.AF_INET6 if ":" in access.host else socket.AF_INET
        listener = socket.create_server((access.host, access.port), family=family)
    except OSError as error:
        print(json.dumps({"problem": str(error.strerror).partition(" (")[0].lower()}), flush=True)
        return
    answers: SimpleQueue[str] = SimpleQueue()

    def exchange(request: str) -> str:
        print(request, flush=True)
        return answers.get()

    app = create_app(Site(ledger, access, LedgerClient(exchange)))
    # Verdicts go first.
    lower_priority()
    server = create_server(
        app,
        sockets=[listener],
        ident="specwatch",
        max_request_body_size=MAX_REQUEST_BYTES,
        max_request_header_size=MAX_REQUEST_BYTES,
        channel_timeout=30,
        cleanup_interval=10,
    )
    print(json.dumps({"port": listener.getsockname()[1]}), flush=True)
    threading.Thread(target=server.run, daemon=True).start()
    for answer in from_daemon:
        answers.put(answer)
    os._exit(0)


if __name__ == "__main__":
    main()
