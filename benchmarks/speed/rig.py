"""The servers under test, and wrk to load them."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import httpx

from tests.support.api import Problem
from tests.support.postgres import Postgres
from tests.support.server import Server, eventually, free_port

_SCRIPT = Path(__file__).with_name("load.lua")
_names = count()


@dataclass(frozen=True)
class Speed:
    rate: float
    p50: float | None = None
    p99: float | None = None


def arms(number: int = 10) -> list[str]:
    return [f"arm-{each}" for each in range(number)]


@dataclass(frozen=True)
class Rig:
    server: Server
    peers_url: str
    seconds: int

    def problem(self, **settings: Any) -> Problem:
        return Problem(self.server.http, f"p{next(_names)}").create(**{"arms": arms()} | settings)

    def wrk(
        self,
        url: str,
        body: dict[str, Any],
        feedback: dict[str, Any] | None = None,
        spread: int = 1,
        connections: int = 64,
    ) -> Speed:
        bodies = [json.dumps(each).replace('"$X"', "$X") for each in (body, feedback) if each]
        command = ["wrk", "-t1", f"-c{connections}", f"-d{self.seconds}s", "--timeout=10s"]
        command += ["-s", str(_SCRIPT), url, "--", self.server.key, str(spread), *bodies]
        output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
        requests, microseconds, p50, p99, errors = map(int, output.splitlines()[-1].split())
        if errors:
            raise RuntimeError(f"{errors} of {requests} requests failed: {bodies}")
        return Speed(requests / microseconds * 1e6, p50 / 1000, p99 / 1000)

    def peer(self, path: str, connections: int = 64) -> Speed:
        return self.wrk(self.peers_url + path, {"problem": "p"}, connections=connections)


@contextmanager
def _peers() -> Iterator[str]:
    port = free_port()
    command = [sys.executable, "-m", "uvicorn", "benchmarks.speed.peers:app", f"--port={port}"]
    options = ["--log-level=error", "--no-access-log", "--no-proxy-headers", "--no-server-header"]
    url = f"http://127.0.0.1:{port}"

    def is_up() -> bool:
        try:
            return httpx.get(f"{url}/openapi.json", trust_env=False).is_success
        except httpx.TransportError:
            return False

    with subprocess.Popen(command + options) as process:
        try:
            eventually(is_up)
            yield url
        finally:
            process.terminate()


@contextmanager
def new_rig(database: str, seconds: int) -> Iterator[Rig]:
    """One worker on an empty database, with its default durability and a key."""
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        url = stack.enter_context(Postgres()).new_database() if database == "postgresql" else None
        yield Rig(stack.enter_context(Server(folder, url)), stack.enter_context(_peers()), seconds)
