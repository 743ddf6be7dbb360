import asyncio
import inspect
from contextlib import ExitStack, contextmanager

import httpx
import pytest

from regretless_client import AsyncClient, Client, new_id


class Blocking:
    """An AsyncClient with Client's manners, so that one test serves both."""

    def __init__(self, client, runner):
        self._client = client
        self._runner = runner

    def __getattr__(self, name):
        method = getattr(self._client, name)
        if inspect.isasyncgenfunction(method):
            return lambda *args, **kwargs: self._wait(_collect(method(*args, **kwargs)))
        return lambda *args, **kwargs: self._wait(method(*args, **kwargs))

    def __repr__(self):
        return repr(self._client)

    def close(self):
        self.aclose()

    @contextmanager
    def timed(self, *args, **kwargs):
        manager = self._client.timed(*args, **kwargs)
        with ExitStack() as stack:
            entered = self._wait(manager.__aenter__())
            stack.push(lambda *exception: self._wait(manager.__aexit__(*exception)))
            yield entered

    def _wait(self, coroutine):
        return self._runner.run(coroutine)


async def _collect(stream):
    return [item async for item in stream]


@pytest.fixture(autouse=True)
def _no_settings_from_outside(monkeypatch):
    monkeypatch.delenv("REGRETLESS_URL", raising=False)
    monkeypatch.delenv("REGRETLESS_API_KEY", raising=False)


@pytest.fixture(params=["sync", "async"])
def connect(request):
    """Makes clients of each kind in turn. With a `handler`, they talk to it and to no socket."""
    with asyncio.Runner() as runner, ExitStack() as stack:

        def make(*args, handler=None, **options):
            if handler:
                options["transport"] = httpx.MockTransport(handler)
            if request.param == "sync":
                client = Client(*args, **options)
            else:
                client = Blocking(AsyncClient(*args, **options), runner)
            stack.callback(client.close)
            return client

        yield make


@pytest.fixture
def name():
    """A problem name that no other test uses."""
    return f"client-{new_id()}"


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        path = tmp_path / "table.csv"
        path.write_bytes(text.encode(encoding))
        return path

    return save
