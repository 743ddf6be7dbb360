"""The blocking client. It does the I/O for the operations in `_core.py`."""

import contextvars
import functools
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import closing, contextmanager
from typing import Any, Concatenate, Literal, ParamSpec, Self, TypeVar, Unpack

import httpx

from regretless_client._connections import Connector, PerProcess
from regretless_client._core import Core
from regretless_client._errors import closed, timed_out
from regretless_client._exchange import Item, Plan, Send, attempt_alone, translating_errors
from regretless_client._fields import LogFilter, Seconds
from regretless_client._lines import JsonLines
from regretless_client._replies import Decision, Json

P = ParamSpec("P")
T = TypeVar("T")


def _blocking(
    operation: Callable[Concatenate[Core, P], Plan[T]],
) -> Callable[Concatenate["Client", P], T]:
    @functools.wraps(operation, assigned=("__name__", "__doc__"))
    def method(client: "Client", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return client._run(operation(client._core, *args, **kwargs))

    return method


class Client:
    """A connection to the service. Make one and share it between threads and forked processes.

    Args:
        url: Defaults to `REGRETLESS_URL`, then to http://127.0.0.1:8000.
        api_key: Defaults to `REGRETLESS_API_KEY`.
        timeout: Seconds for a whole call, retries included.
        bulk_timeout: The same for each request of a batch, report, export, reset, relearn or
            delete.
        retries: The most retries of one call. By default, as many as fit in the timeout.
        transport: An httpx transport, or a function that makes one for each process. For private
            certificates, proxies and tests.
    """

    def __init__(
        self,
        url: str | None = None,
        api_key: str | None = None,
        *,
        timeout: Seconds = 10.0,
        bulk_timeout: Seconds = 60.0,
        retries: int | None = None,
        transport: httpx.BaseTransport | Callable[[], httpx.BaseTransport] | None = None,
    ) -> None:
        self._core = Core(url, api_key, timeout, bulk_timeout, retries)
        self._connector = connector = Connector(self._core.base_url, self._core.headers, transport)
        self._http = PerProcess(lambda: httpx.Client(**connector.options()))
        self._is_closed = False

    select = _blocking(Core.select)
    feedback = _blocking(Core.feedback)
    record = _blocking(Core.record)
    select_batch = _blocking(Core.select_batch)
    feedback_batch = _blocking(Core.feedback_batch)
    record_batch = _blocking(Core.record_batch)
    restore_batch = _blocking(Core.restore_batch)
    put_problem = _blocking(Core.put_problem)
    get_problem = _blocking(Core.get_problem)
    patch_problem = _blocking(Core.patch_problem)
    conclude = _blocking(Core.conclude)
    reset_problem = _blocking(Core.reset_problem)
    relearn_problem = _blocking(Core.relearn_problem)
    delete_problem = _blocking(Core.delete_problem)
    list_problems = _blocking(Core.list_problems)
    list_segments = _blocking(Core.list_segments)
    report = _blocking(Core.report)
    evaluate_flag = _blocking(Core.evaluate_flag)
    evaluate_flags = _blocking(Core.evaluate_flags)
    metrics = _blocking(Core.metrics)
    is_alive = _blocking(Core.is_alive)
    is_ready = _blocking(Core.is_ready)

    @contextmanager
    def timed(
        self, decision: Decision, *, penalty: Seconds, timeout: Seconds = 1.0
    ) -> Iterator[Decision]:
        """Report the seconds that the block takes as the loss, or `penalty` if it raises.

        A report that fails, or takes longer than `timeout`, is logged and never raised.
        """
        started = time.perf_counter()
        try:
            yield decision
        except Exception:
            self._run(self._core.report_quietly(decision, penalty, timeout))
            raise
        self._run(self._core.report_quietly(decision, time.perf_counter() - started, timeout))

    def export(
        self,
        name: str,
        format: Literal["jsonl", "csv"] = "jsonl",
        *,
        settings: bool = False,
        **filters: Unpack[LogFilter],
    ) -> Iterator[bytes]:
        """Stream a problem's log as the bytes of a file. `settings` adds the problem's own."""
        response = self._run(self._core.open_log(name, format, settings, filters))
        with closing(response), translating_errors(self._core.url):
            yield from response.iter_bytes()

    def decisions(self, name: str, **filters: Unpack[LogFilter]) -> Iterator[Json]:
        """Stream a problem's log, one decision at a time."""
        lines = JsonLines()
        for chunk in self.export(name, settings=False, **filters):
            yield from lines.feed(chunk)
        yield from lines.finish()

    def close(self) -> None:
        """Close this process's connections. Those of a parent or a child stay open."""
        self._is_closed = True
        self._http.get().close()
        if shared := self._connector.transport_to_close():
            shared.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def url(self) -> str:
        """The service's address."""
        return self._core.url

    def __repr__(self) -> str:
        return f"Client({self.url!r})"

    def _run(self, plan: Plan[T]) -> T:
        try:
            step = next(plan)
            while True:
                try:
                    reply = self._perform(step)
                except Exception as error:
                    step = plan.throw(error)
                else:
                    step = plan.send(reply)
        except StopIteration as finished:
            result: T = finished.value
            return result

    def _perform(self, step: Send | Item | float) -> Any:
        if isinstance(step, Item):
            return self._run(attempt_alone(step))
        if isinstance(step, Send):
            return self._send(step)
        return time.sleep(step)

    def _send(self, send: Send) -> httpx.Response:
        if self._is_closed:
            raise closed()
        # httpx's timeout applies to each read, and not to their sum or to a name lookup. To limit
        # the whole call, it runs in a thread that we stop waiting for. Each call starts its own,
        # because a thread pool would not survive a fork, and would delay exit.
        reply: Future[httpx.Response] = Future()
        context = contextvars.copy_context()
        fetch = functools.partial(context.run, self._fetch, send, reply)
        try:
            threading.Thread(target=fetch, daemon=True).start()
        except RuntimeError:  # The interpreter is exiting, or the system has no thread to spare.
            fetch()
        try:
            return reply.result(send.deadline - time.monotonic())
        except TimeoutError:
            reply.add_done_callback(_discard)
            raise timed_out() from None

    def _fetch(self, send: Send, reply: Future[httpx.Response]) -> None:
        try:
            http = self._http.get()
            with translating_errors(self._core.url):
                response = http.send(send.build(http), stream=send.stream)
                if not response.is_success:
                    response.read()
            reply.set_result(response)
        except Exception as error:
            reply.set_exception(error)


def _discard(reply: Future[httpx.Response]) -> None:
    if reply.exception() is None:
        reply.result().close()
