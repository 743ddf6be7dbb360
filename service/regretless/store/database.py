"""Transactions: one writing connection a process, and a small pool for readers."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection, Engine, exc

from regretless.store.dialects import dialect_for
from regretless.store.errors import Unavailable


class Database:
    def __init__(self, url: str) -> None:
        self.dialect = dialect_for(url)
        self._writer = self.dialect.engine(writing=True)
        self._readers = self.dialect.engine(writing=False)

    @contextmanager
    def writing(self, exclusive: bool = False) -> Iterator[Connection]:
        """Leaving the block without an error means that its writes are on disk.

        Exclusive transactions take turns across all processes, and may take as long as they need.
        """
        begin = self.dialect.begin_exclusive if exclusive else self.dialect.begin_write
        try:
            with (
                self.dialect.writers_turn(),
                self._transaction(self._writer, begin, patient=exclusive) as connection,
            ):
                yield connection
        except OSError as error:
            raise Unavailable(str(error)) from None

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """One consistent snapshot. Keep it short: it holds back the log's clean-up."""
        with self._transaction(self._readers, self.dialect.begin_read) as connection:
            yield connection

    @contextmanager
    def _transaction(
        self, engine: Engine, begin: str, patient: bool = False
    ) -> Iterator[Connection]:
        committing = False
        try:
            with engine.connect() as connection:
                if patient:
                    self.dialect.wait_without_limit(connection)
                connection.exec_driver_sql(begin)
                yield connection
                committing = True
                connection.commit()
        except exc.DBAPIError as error:
            raise self.dialect.classify(error.orig, committing) from None
        except exc.TimeoutError:
            raise Unavailable("every database connection is busy") from None

    def now(self, connection: Connection) -> int:
        """The database's clock, which every replica shares."""
        return self.dialect.now(connection)

    def close(self) -> None:
        self._readers.dispose()
        self._writer.dispose()
