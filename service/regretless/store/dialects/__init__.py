"""All that differs between SQLite and PostgreSQL."""

from sqlalchemy import make_url
from sqlalchemy.exc import ArgumentError

from regretless.store.dialects.interface import URL_EXAMPLES, Dialect, Query
from regretless.store.dialects.postgres import Postgres
from regretless.store.dialects.sqlite import Sqlite
from regretless.store.errors import Unusable

__all__ = ["Dialect", "Postgres", "Query", "Sqlite", "dialect_for"]


def dialect_for(database_url: str) -> Dialect:
    try:
        url = make_url(database_url)
    except (ArgumentError, ValueError):
        raise Unusable(f"The database URL cannot be read. {URL_EXAMPLES}") from None
    # Whatever follows a password's own @ would be taken for the address, and shown in errors.
    if url.password and "@" in database_url.split("@", 1 + (url.username or "").count("@"))[-1]:
        raise Unusable("The database URL has more than one @. In a password, write it as %40.")
    match url.get_backend_name():
        case "sqlite":
            return Sqlite(url)
        case "postgres" | "postgresql":
            return Postgres(url)
    raise Unusable(f"{url.get_backend_name()!r} databases are not supported. {URL_EXAMPLES}")
