"""Several servers on one database, each under a memory cap, and what stands between them."""

import os
import re
import shutil
import subprocess
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import psutil
from sqlalchemy import make_url

from regretless.store.database import Database
from tests.faults.load import SEED
from tests.support.postgres import PASSWORD, UNPRIVILEGED, unprivileged_folder
from tests.support.server import ADMIN_KEY, Server, eventually, free_port

MEMORY_CAP_MB = 768
# The data limit counts all that a process may write to, so it is stricter than one on what is used.
CAPPED = ("prlimit", f"--data={MEMORY_CAP_MB << 20}") if shutil.which("prlimit") else ()
OPTIONS = ("--resend-seconds", 1, "--log-level", "debug")
FAR_DEADLINE = {"seconds": 10**6, "default": 1}
WIDE_CONTEXT = {f"name-{number}": number for number in range(256)}


@contextmanager
def started_together(folder, database_urls, key=ADMIN_KEY):
    """The first has two workers. With no key, they use the one that they create."""
    servers = [
        Server(folder, url, *OPTIONS, "--workers", 1 if place else 2, key=key, prefix=CAPPED)
        for place, url in enumerate(database_urls)
    ]
    with ExitStack() as stack:
        for server in servers:
            stack.push(server.launch())
        for server in servers:
            server.wait_until_ready()
            server.key = key or next(folder.glob("*.key")).read_text().strip()
            server.http.headers["Authorization"] = f"Bearer {server.key}"
        eventually(lambda: servers[0].log().count("Application startup complete") == 2, 90)
        yield servers
        for server in servers:
            server.process.terminate()
    for server in servers:
        assert_clean_log(server)


def assert_clean_log(server, *other_secrets):
    log = server.log()
    assert "Traceback" not in log, log[log.index("Traceback") :][:5_000]
    for secret in (server.key, SEED, PASSWORD, *other_secrets):
        assert secret not in log


def workers_of(server):
    children = psutil.Process(server.process.pid).children()
    return [child for child in children if "--multiprocessing-fork" in child.cmdline()]


def memory_mb(server, measure="VmRSS"):
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(re.search(rf"{measure}:\s+(\d+)", status)[1]) / 1024


def reset_peak_memory(server):
    Path(f"/proc/{server.process.pid}/clear_refs").write_text("5")


def by_way_of(port, database_url):
    return make_url(database_url).set(port=port).render_as_string(hide_password=False)


def opened(server):
    """That server's database, behind its back."""
    return closing(Database(server.database_url))


@contextmanager
def transaction(server):
    with opened(server) as database, database.writing() as connection:
        yield connection


def ask(server, query):
    """The one value that a query gives."""
    with opened(server) as database, database.reading() as connection:
        return connection.exec_driver_sql(query).scalar_one()


def restart_after_downtime(server):
    """Every deadline has fallen by the time it is back."""
    server.kill()
    with transaction(server) as connection:
        connection.exec_driver_sql("UPDATE decisions SET due = time WHERE due IS NOT NULL")
    server.start()


def find_pgbouncer():
    return shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")


@contextmanager
def pgbouncer(postgres):
    """Its port. Few sessions, taken in rotation, so that no client keeps one."""
    folder, port = unprivileged_folder(), free_port()
    (folder / "users").write_text(f'"tester" "{PASSWORD}"\n')
    (folder / "ini").write_text(
        f"[databases]\n* = host=127.0.0.1 port={postgres.port}\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
        "auth_type = scram-sha-256\nauth_file = users\nlogfile = log\npool_mode = transaction\n"
        "default_pool_size = 4\nserver_round_robin = 1\nserver_login_retry = 1\n"
    )
    process = subprocess.Popen([find_pgbouncer(), "--quiet", "ini"], cwd=folder, **UNPRIVILEGED)
    try:
        eventually(
            lambda: (folder / "log").exists() and "process up" in (folder / "log").read_text()
        )
        yield port
    finally:
        process.kill()
        process.wait()
        shutil.rmtree(folder)
