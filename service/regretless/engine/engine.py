"""The running parts of one process, started and stopped together."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from typing import TypeVar

import structlog

from regretless.engine.cleanup import Cleaner
from regretless.engine.committer import Committer
from regretless.engine.deadlines import Settler
from regretless.engine.relearning import Relearner
from regretless.engine.transaction import Transactor
from regretless.store.database import Database
from regretless.store.errors import Unavailable

T = TypeVar("T")

_READ_THREADS = 3
_READ_SECONDS = 10.0

_log = structlog.get_logger()


class Engine:
    def __init__(self, database: Database, resend_seconds: float) -> None:
        self.database = database
        self.committer = Committer(Transactor(database))
        self.relearner = Relearner(database, self.committer)
        self._settler = Settler(database, self.committer, resend_seconds)
        self._cleaner = Cleaner(database, self.committer)
        # Reports have threads of their own, so that slow ones cannot delay deadlines or clean-up.
        self._readers = ThreadPoolExecutor(_READ_THREADS, "reader")

    async def read(self, view: Callable[[], T]) -> T:
        """Run a read-only view off the event loop."""
        try:
            async with asyncio.timeout(_READ_SECONDS):
                return await asyncio.get_running_loop().run_in_executor(self._readers, view)
        except TimeoutError:
            raise Unavailable("the read took too long") from None

    @asynccontextmanager
    async def running(self, *others: Callable[[], Awaitable[None]]) -> AsyncIterator[None]:
        background = [self._settler.run, self._cleaner.run, self.relearner.run, *others]
        tasks = [asyncio.create_task(_supervise(loop)) for loop in background]
        writers = [
            asyncio.create_task(loop()) for loop in (self.committer.run, self.committer.watch)
        ]
        try:
            yield
        finally:
            for task in tasks:
                task.cancel()
            await self.committer.drain()
            for task in writers:
                task.cancel()
            await asyncio.gather(*tasks, *writers, return_exceptions=True)
            self._readers.shutdown(wait=False, cancel_futures=True)
            self.database.close()


async def _supervise(loop: Callable[[], Awaitable[None]]) -> None:
    while True:
        try:
            await loop()
        except Exception:
            _log.exception("a background task failed, and will start again")
        await asyncio.sleep(1)
