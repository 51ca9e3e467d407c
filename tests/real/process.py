"""Running somebody else's server for a test."""

import socket
import subprocess
from contextlib import contextmanager

from tests.support.waiting import eventually


def free_port():
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        return free.getsockname()[1]


@contextmanager
def listening(command, port, **options):
    """Run the command, and give its URL once it accepts connections."""

    def accepts():
        assert server.poll() is None, f"{command[0]} has ended"
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen(command, **options) as server:
        try:
            eventually(accepts, f"{command[0]} to listen")
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()
