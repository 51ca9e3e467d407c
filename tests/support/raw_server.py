"""A loopback server whose every byte, and the time between them, is up to the test."""

import socketserver
import threading
from contextlib import contextmanager, suppress


@contextmanager
def raw_server(talk, tls=None):
    """Calls `talk(connection)` for each connection, and gives the server's URL."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with suppress(OSError), tls.wrap_socket(self.request, server_side=True) if tls else self.request as peer:
                talk(peer)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_address[1]}/"
        finally:
            server.shutdown()
