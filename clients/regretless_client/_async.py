"""The asyncio client. It does the I/O for the operations in `_core.py`."""

import asyncio
import functools
import time
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import aclosing, asynccontextmanager
from typing import Any, Concatenate, Literal, ParamSpec, Self, TypeVar, Unpack

import httpx

from regretless_client._connections import Connector
from regretless_client._core import Core
from regretless_client._exchange import Plan, translating_errors
from regretless_client._fields import LogFilter, Seconds
from regretless_client._lines import JsonLines
from regretless_client._replies import Decision, Json
from regretless_client._sessions import Sessions

P = ParamSpec("P")
T = TypeVar("T")


def _awaitable(
    operation: Callable[Concatenate[Core, P], Plan[T]],
) -> Callable[Concatenate["AsyncClient", P], Coroutine[Any, Any, T]]:
    @functools.wraps(operation, assigned=("__name__", "__doc__"))
    async def method(client: "AsyncClient", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await client._run(operation(client._core, *args, **kwargs))

    return method


class AsyncClient:
    """`Client` for asyncio, with the same arguments. Any event loop may use it.

    Selects and feedbacks that are made at the same time travel in one batch request.
    """

    def __init__(
        self,
        url: str | None = None,
        api_key: str | None = None,
        *,
        timeout: Seconds = 10.0,
        bulk_timeout: Seconds = 60.0,
        retries: int | None = None,
        transport: httpx.AsyncBaseTransport | Callable[[], httpx.AsyncBaseTransport] | None = None,
    ) -> None:
        self._core = Core(url, api_key, timeout, bulk_timeout, retries)
        self._connector = Connector(self._core.base_url, self._core.headers, transport)
        self._sessions = Sessions(self._connector, self._core.url)

    select = _awaitable(Core.select)
    feedback = _awaitable(Core.feedback)
    record = _awaitable(Core.record)
    select_batch = _awaitable(Core.select_batch)
    feedback_batch = _awaitable(Core.feedback_batch)
    record_batch = _awaitable(Core.record_batch)
    restore_batch = _awaitable(Core.restore_batch)
    put_problem = _awaitable(Core.put_problem)
    get_problem = _awaitable(Core.get_problem)
    patch_problem = _awaitable(Core.patch_problem)
    conclude = _awaitable(Core.conclude)
    reset_problem = _awaitable(Core.reset_problem)
    relearn_problem = _awaitable(Core.relearn_problem)
    delete_problem = _awaitable(Core.delete_problem)
    list_problems = _awaitable(Core.list_problems)
    list_segments = _awaitable(Core.list_segments)
    report = _awaitable(Core.report)
    evaluate_flag = _awaitable(Core.evaluate_flag)
    evaluate_flags = _awaitable(Core.evaluate_flags)
    metrics = _awaitable(Core.metrics)
    is_alive = _awaitable(Core.is_alive)
    is_ready = _awaitable(Core.is_ready)

    @asynccontextmanager
    async def timed(
        self, decision: Decision, *, penalty: Seconds, timeout: Seconds = 1.0
    ) -> AsyncIterator[Decision]:
        """Report the seconds that the block takes as the loss, or `penalty` if it raises.

        A report that fails, or takes longer than `timeout`, is logged and never raised.
        """

        def report(loss: Seconds) -> asyncio.Future[None]:
            plan = self._core.report_quietly(decision, loss, timeout)
            return asyncio.shield(self._sessions.current().start(plan))

        started = time.perf_counter()
        try:
            yield decision
        except asyncio.CancelledError:
            # A cancellation is often the caller's timeout, so an arm that hangs gets the penalty.
            report(penalty)
            raise
        except Exception:
            await report(penalty)
            raise
        await report(time.perf_counter() - started)

    async def export(
        self,
        name: str,
        format: Literal["jsonl", "csv"] = "jsonl",
        *,
        settings: bool = False,
        **filters: Unpack[LogFilter],
    ) -> AsyncIterator[bytes]:
        """Stream a problem's log as the bytes of a file. `settings` adds the problem's own."""
        async with aclosing(
            await self._run(self._core.open_log(name, format, settings, filters))
        ) as response:
            with translating_errors(self._core.url):
                async for chunk in response.aiter_bytes():
                    yield chunk

    async def decisions(self, name: str, **filters: Unpack[LogFilter]) -> AsyncIterator[Json]:
        """Stream a problem's log, one decision at a time."""
        lines = JsonLines()
        async for chunk in self.export(name, settings=False, **filters):
            for decision in lines.feed(chunk):
                yield decision
        for decision in lines.finish():
            yield decision

    async def aclose(self) -> None:
        """Let the calls that are under way finish, then close the connections."""
        await self._sessions.aclose()
        if shared := self._connector.transport_to_close():
            await shared.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.aclose()

    @property
    def url(self) -> str:
        """The service's address."""
        return self._core.url

    def __repr__(self) -> str:
        return f"AsyncClient({self.url!r})"

    def _run(self, plan: Plan[T]) -> Coroutine[Any, Any, T]:
        return self._sessions.current().run(plan)
