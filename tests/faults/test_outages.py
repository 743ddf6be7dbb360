"""A database that crashes, hangs, is cut off or is full. No server is restarted in any of these."""

import errno
import os
import resource
import shutil
import subprocess
import time
from contextlib import contextmanager

import psycopg
import pytest
from sqlalchemy import make_url

from tests.faults.audit import audit
from tests.faults.fleet import OPTIONS, assert_clean_log
from tests.faults.load import Load
from tests.faults.scale import COUNTS, long_only, scaled
from tests.support.api import Problem, ok, refusal
from tests.support.postgres import PASSWORD, UNPRIVILEGED, unprivileged_folder
from tests.support.server import Server, eventually

_DISK_MB = 64


def assert_turned_away(response):
    assert PASSWORD not in refusal(response, 503)
    assert int(response.headers["Retry-After"]) > 0
    assert response.elapsed.total_seconds() < 15


def refused_select(problem):
    """The first that fails, when there is one."""
    replies = (problem.post("/select") for _ in range(10_000))
    return next(reply for reply in replies if not reply.is_success)


def test_postgresql_crashes_and_comes_back(postgresql_fleet, cluster):
    name = Problem(postgresql_fleet[0].http).create().name
    with Load(postgresql_fleet, teams=12) as load:
        for _ in range(scaled(1, 3)):
            load.advance(scaled(3, 15))
            cluster.crash()
            COUNTS["PostgreSQL crashes"] += 1
            try:
                for server in postgresql_fleet[scaled(1, 0) :]:  # PgBouncer waits: that is slow.
                    assert_turned_away(Problem(server.http, name).post("/select"))
                    assert_turned_away(server.http.get("/readyz"))
                    ok(server.http.get("/healthz"))
            finally:
                cluster.start()
        load.advance()
    audit(load.record, postgresql_fleet[1])


def test_a_database_that_hangs_is_left_for_one_that_answers(postgresql_fleet, proxy):
    server = postgresql_fleet[2]
    problem = Problem(server.http).create()
    with Load([server]) as load:
        for _ in range(scaled(1, 2)):
            load.advance()
            proxy.hang()
            COUNTS["database hangs"] += 1
            try:
                assert_turned_away(problem.post("/select"))
            finally:
                proxy.resume()
        load.advance()
    audit(load.record, postgresql_fleet[1])


def test_connections_cut_during_commit(postgresql_fleet, proxy):
    before = proxy.cuts.copy()
    with Load([postgresql_fleet[2]]) as load:
        for _ in range(scaled(4, 40)):
            load.advance(1)
            proxy.planned.extend(("after", "before", "before", "after"))
            eventually(lambda: not proxy.planned)
        load.advance()
    for moment, cuts in (proxy.cuts - before).items():
        COUNTS[f"connections cut {moment} COMMIT arrived"] += cuts
    audit(load.record, postgresql_fleet[1])


@pytest.mark.parametrize("moment", ["before", "after"])
def test_a_cut_commit_is_resolved_without_the_caller(postgresql_fleet, proxy, moment):
    problem = Problem(postgresql_fleet[2].http).create()
    proxy.planned.append(moment)
    decision = problem.select()
    eventually(lambda: not proxy.planned and problem.select())
    assert decision["assignment"] == "new"
    assert [row["decision_id"] for row in problem.log()[:-1]] == [decision["decision_id"]]


@long_only
def test_deadlines_wait_for_feedback_that_an_outage_turned_away(cluster, tmp_path):
    """The outage is a database that turns read-only, as a demoted or full one does."""
    url = cluster.new_database()
    name = make_url(url).database
    with (
        Server(tmp_path, url, "--resend-seconds", 60) as server,
        psycopg.connect(cluster.url("postgres"), autocommit=True) as admin,
    ):
        problem = Problem(server.http).create(deadline={"seconds": 3, "default": 1})
        decision = problem.select()
        admin.execute(f"ALTER DATABASE {name} SET default_transaction_read_only = on")
        admin.execute(
            "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = %s",
            [name],
        )
        assert_turned_away(problem.feedback(decision, loss=0))
        time.sleep(3)
        admin.execute(f"ALTER DATABASE {name} RESET default_transaction_read_only")
        eventually(lambda: problem.post("/select").is_success)
        time.sleep(0.5)  # Long enough for the settler to look.
        assert ok(problem.feedback(decision, loss=0))["status"] == "held"


@pytest.fixture
def small_disk():
    """A folder on a file system of its own, or None where mounting is not allowed."""
    folder = unprivileged_folder()
    mount = ["mount", "-t", "tmpfs", "-o", f"size={_DISK_MB}m", "tmpfs", folder]
    is_mounted = subprocess.run(mount, capture_output=True).returncode == 0
    try:
        yield folder if is_mounted else None
    finally:
        if is_mounted:
            subprocess.run(["umount", "--lazy", folder], check=True)
        shutil.rmtree(folder)


@contextmanager
def filled(disk):
    assert os.path.ismount(disk)
    with pytest.raises(OSError, match=os.strerror(errno.ENOSPC)):
        (disk / "filler").write_bytes(bytes(_DISK_MB << 20))
    try:
        yield
    finally:
        (disk / "filler").unlink()


@contextmanager
def files_limited(server):
    limits = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        yield
    finally:
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, limits)


def fill_and_free(server, full):
    problem = Problem(server.http).create()
    with Load([server]) as load:
        for _ in range(scaled(1, 2)):
            load.advance(scaled(3, 20))
            with full():
                assert_turned_away(refused_select(problem))
                assert Problem(server.http, load.record.named("bandit")).log(limit=1)
                COUNTS["full disks"] += 1
        load.advance()
    audit(load.record, server)
    assert_clean_log(server)


def test_sqlite_on_a_full_disk(small_disk, tmp_path):
    url = small_disk and f"sqlite:///{small_disk}/regretless.db"
    with Server(tmp_path, url, *OPTIONS) as server:
        fill_and_free(server, lambda: filled(small_disk) if small_disk else files_limited(server))


@long_only
def test_sqlite_at_a_limit_on_file_size(tmp_path):
    with Server(tmp_path, None, *OPTIONS) as server:
        fill_and_free(server, lambda: files_limited(server))


@long_only
def test_postgresql_on_a_full_disk(small_disk, cluster, tmp_path):
    if not small_disk:
        pytest.skip("mounting is not allowed")
    tables = small_disk / "tables"
    tables.mkdir()
    if UNPRIVILEGED:
        shutil.chown(tables, **UNPRIVILEGED)
    with psycopg.connect(cluster.url("postgres"), autocommit=True) as admin:
        admin.execute(f"CREATE TABLESPACE small LOCATION '{tables}'")
        admin.execute("CREATE DATABASE cramped TABLESPACE small")
        try:
            with Server(tmp_path, cluster.url("cramped"), *OPTIONS) as server:
                fill_and_free(server, lambda: filled(small_disk))
        finally:
            admin.execute("DROP DATABASE cramped WITH (FORCE)")
            admin.execute("DROP TABLESPACE small")
