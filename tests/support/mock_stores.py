"""Servers on loopback that answer as a test tells them to."""

import itertools
import socketserver
import threading
from contextlib import contextmanager, suppress

from support.stores import RedisError


@contextmanager
def mock_server(read_request, answer):
    """`answer(request, port)` gives the pieces of a reply."""

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            with suppress(OSError, RedisError):
                while request := read_request(self.rfile):
                    for piece in answer(request, self.server.server_address[1]):
                        self.wfile.write(piece)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()


def read_http(stream):
    lines = list(itertools.takewhile(bool, (line.decode().strip() for line in stream)))
    if not lines:
        return None
    headers = {name.lower(): value.strip() for name, value in (line.split(":", 1) for line in lines[1:])}
    return lines[0], headers, stream.read(int(headers.get("content-length", 0)))


def http_reply(status, body=b"", header=b"Server: mock"):
    return [b"HTTP/1.1 %d X\r\n%s\r\nContent-Length: %d\r\n\r\n%s" % (status, header, len(body), body)]


@contextmanager
def recorder():
    """An empty HTTP store, and the list of its requests."""
    requests = []

    def answer(request, _):
        requests.append(request)
        return http_reply(404 if request[0].startswith("GET") else 200)

    with mock_server(read_http, answer) as host:
        yield host, requests
