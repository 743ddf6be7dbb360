"""Whether a service may run without keys, and its first key when it may not."""

import os
import sys
from collections.abc import Sequence

import structlog

from regretless.settings import Settings, is_loopback
from regretless.store.database import Database
from regretless.store.dialects import Sqlite
from regretless.store.errors import Unusable
from regretless.store.keys import Key, add_key, all_keys, digest_of, new_secret

_log = structlog.get_logger()


def is_open(database: Database, settings: Settings, keys_ever: Sequence[Key]) -> bool:
    is_local = isinstance(database.dialect, Sqlite) and is_loopback(settings.host)
    return is_local and not keys_ever and settings.admin_key is None


def ensure_first_key(database: Database, settings: Settings) -> None:
    with database.writing(exclusive=True) as connection:
        if settings.admin_key is not None:
            # A record that a key has existed, so that losing the variable does not open the door.
            add_key(database, connection, Key("external", "", "admin", revoked=0))
            return
        keys = all_keys(connection)
        if is_open(database, settings, keys):
            _log.info("no key is needed: the service is local, and has never had one")
        elif all(key.revoked is not None for key in keys):
            secret = new_secret()
            key = Key("first", digest_of(secret.encode()), "admin", label="created at first start")
            if add_key(database, connection, key):
                _hand_over(secret, key, settings)  # Before the commit: a key must not be lost.
            else:
                _log.warning("every key is revoked; make one with `regretless keys create`")


def _hand_over(secret: str, key: Key, settings: Settings) -> None:
    if sys.stdout.isatty():
        print(f"\nThe admin key, shown only this once:\n\n    {secret}\n", flush=True)
        return
    path = settings.key_folder.resolve() / f"regretless-admin-{key.digest[:8]}.key"
    try:
        with open(path, "x", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            print(secret, file=file, flush=True)
            os.fsync(file.fileno())
    except OSError as error:
        raise Unusable(
            f"Cannot write the first admin key to {path.parent}: {error.strerror}. "
            "Set --key-folder, or supply REGRETLESS_ADMIN_KEY."
        ) from None
    _log.info("created an admin key", path=str(path))
