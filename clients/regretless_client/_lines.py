"""JSON Lines, parsed as the bytes arrive."""

import json

from regretless_client._exchange import malformed_reply
from regretless_client._replies import Json


class JsonLines:
    # httpx's own line reader also splits at U+2028 and the like, which users' text may hold.

    def __init__(self) -> None:
        self._unfinished = b""

    def feed(self, chunk: bytes) -> list[Json]:
        *lines, self._unfinished = (self._unfinished + chunk).split(b"\n")
        try:
            return [json.loads(line) for line in lines if line]
        except ValueError as error:
            raise malformed_reply() from error

    def finish(self) -> list[Json]:
        return self.feed(b"\n")
