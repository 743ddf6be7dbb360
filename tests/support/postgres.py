"""A private PostgreSQL cluster, from the installed binaries."""

import os
import shutil
import subprocess
import tempfile
import uuid
from pathlib import Path

import psycopg

from tests.support.server import free_port

# PostgreSQL and PgBouncer refuse to run as root.
UNPRIVILEGED = {"user": "nobody"} if os.geteuid() == 0 else {}
PASSWORD = "a-database-password"


def find_binaries():
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"))
    found = debian[-1] if debian else shutil.which("pg_ctl")
    return found and Path(found).parent


def unprivileged_folder():
    folder = Path(tempfile.mkdtemp(prefix="regretless-"))
    if UNPRIVILEGED:
        shutil.chown(folder, **UNPRIVILEGED)
    return folder


class Postgres:
    def __init__(self):
        self.binaries = find_binaries()
        self.port = free_port()
        self.folder = unprivileged_folder()
        self.data = self.folder / "data"

    def _run(self, program, *arguments):
        command = [self.binaries / program, "-D", self.data, *arguments]
        subprocess.run(
            command, cwd=self.folder, stdout=subprocess.DEVNULL, check=True, **UNPRIVILEGED
        )

    def start(self):
        options = f"-p {self.port} -k {self.folder} -c listen_addresses=127.0.0.1"
        self._run("pg_ctl", "start", "--wait", "-l", self.folder / "log", "-o", options)

    def crash(self):
        """Stop with no checkpoint, so that the next start has to recover."""
        self._run("pg_ctl", "stop", "--wait", "--mode", "immediate")

    def url(self, database):
        return f"postgres://tester:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        name = f"test_{uuid.uuid4().hex}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def __enter__(self):
        self._run("initdb", "-U", "tester", "--auth=trust", "--no-sync", "-E", "UTF8", "--locale=C")
        self.start()
        return self

    def __exit__(self, *_):
        if (self.data / "postmaster.pid").exists():
            self.crash()
        shutil.rmtree(self.folder)
