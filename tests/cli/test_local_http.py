"""The small server behind the local gateway and the tests' receivers."""

import socket
from urllib.parse import urlsplit

from pollhook_cli.local.http import Response, serve


def test_a_request_that_was_cut_off_is_not_answered():
    taken = []
    with (
        serve(lambda request: taken.append(request) or Response()) as url,
        socket.create_connection(("127.0.0.1", urlsplit(url).port)) as connection,
    ):
        connection.sendall(b"POST / HTTP/1.1\r\nContent-Length: 10\r\n\r\nhalf")
        connection.shutdown(socket.SHUT_WR)
        assert (connection.recv(100), taken) == (b"", [])
