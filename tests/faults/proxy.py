"""A TCP proxy in front of PostgreSQL that cuts commits, or stops answering."""

import socket
import threading
from collections import Counter, deque
from contextlib import suppress

_COMMIT = b"COMMIT\x00"
_WRITES = b"INSERT INTO"


class Proxy:
    def __init__(self, upstream_port):
        self.cuts = Counter()
        self.planned = deque()
        """For the next commits that write: "before" or "after" the server gets the COMMIT."""
        self._upstream = ("127.0.0.1", upstream_port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self._links = set()
        self._is_hanging = False

    def __enter__(self):
        _in_background(self._accept)
        return self

    def __exit__(self, *_):
        _hang_up(self._listener)
        for link in list(self._links):
            self._close(link)

    def hang(self):
        self._is_hanging = True
        for link in list(self._links):
            link.is_silent = True

    def resume(self):
        """New connections work. The old stay open and silent, as after a failover."""
        self._is_hanging = False

    def _accept(self):
        with suppress(OSError):
            while True:
                _in_background(self._serve, self._listener.accept()[0])

    def _serve(self, client):
        try:
            link = _Link(client, socket.create_connection(self._upstream))
        except OSError:
            _hang_up(client)
            return
        self._links.add(link)
        link.is_silent |= self._is_hanging
        _in_background(self._relay_replies, link)
        with suppress(OSError):
            self._relay_requests(link)
        self._close(link)

    def _relay_requests(self, link):
        has_written = False
        while data := link.client.recv(65_536):
            if link.is_silent:
                continue
            has_written |= _WRITES in data
            if data.endswith(_COMMIT):
                if has_written and self.planned:
                    link.cut = self.planned.popleft()
                    self.cuts[link.cut] += 1
                has_written = False
            if link.cut == "before":
                return
            link.server.sendall(data)

    def _relay_replies(self, link):
        with suppress(OSError):
            while (data := link.server.recv(65_536)) and not link.cut:
                if not link.is_silent:
                    link.client.sendall(data)
        if not link.is_silent:
            self._close(link)

    def _close(self, link):
        self._links.discard(link)
        _hang_up(link.client)
        _hang_up(link.server)


class _Link:
    def __init__(self, client, server):
        self.client, self.server = client, server
        self.is_silent = False
        self.cut = None
        for end in (client, server):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


def _in_background(work, *arguments):
    threading.Thread(target=work, args=arguments, daemon=True).start()


def _hang_up(end):
    with suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)
    end.close()
