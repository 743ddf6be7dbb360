"""Servers that are killed, or told to stop, while they work."""

import random
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import pytest

from tests.conftest import DATABASES
from tests.faults.audit import audit
from tests.faults.fleet import OPTIONS, assert_clean_log, transaction, workers_of
from tests.faults.load import Load
from tests.faults.scale import COUNTS, long_only, scaled
from tests.support.api import Problem
from tests.support.server import Server, eventually


@pytest.fixture(scope="module", params=DATABASES)
def alone(request, tmp_path_factory):
    """The only process on its database, so that SQLite has to recover its journal."""
    url = request.getfixturevalue("cluster").new_database() if request.param != "sqlite" else None
    with Server(tmp_path_factory.mktemp("alone"), url, *OPTIONS) as server:
        yield server
    assert_clean_log(server)


@pytest.fixture
def victim(alone):
    return alone if alone.process.poll() is None else alone.start()


def is_listening(server):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", server.port)) == 0


def test_kill_9_under_load_loses_nothing(victim):
    rng = random.Random(0)
    with Load([victim], teams=16) as load:
        for _ in range(scaled(2, 12)):
            load.advance()
            time.sleep(rng.uniform(0, scaled(0.1, 1)))
            victim.restart()
            COUNTS["servers killed"] += 1
        load.advance()
    assert "no_reply" in load.record.setbacks
    audit(load.record, victim)


def test_shutdown_answers_what_it_has_accepted(victim):
    problem = Problem(victim.http).create()
    with ThreadPoolExecutor(1) as pool:
        batch = pool.submit(problem.batch, "/select", [{}] * 10_000)
        eventually(lambda: problem.log(limit=1))
        victim.process.terminate()
        assert len(batch.result()) == 10_000
    victim.process.wait(30)
    with transaction(victim) as connection:
        stored = connection.exec_driver_sql(
            "SELECT count(*) FROM decisions JOIN problems ON problems.id = problem_id "
            f"WHERE name = '{problem.name}'"
        )
        assert stored.scalar_one() == 10_000


@long_only
def test_a_request_that_outlasts_shutdown_gets_503(victim):
    head = f"POST /select HTTP/1.1\r\nHost: here\r\nX-API-Key: {victim.key}\r\n"
    head += "Content-Type: application/json\r\nContent-Length: 9\r\nExpect: 100-continue\r\n\r\n"
    with socket.create_connection(("127.0.0.1", victim.port), timeout=60) as upload:
        upload.sendall(head.encode())
        assert upload.recv(1_000).startswith(b"HTTP/1.1 100")
        victim.process.terminate()
        assert upload.recv(1_000).startswith(b"HTTP/1.1 503")
    victim.process.wait(30)


@long_only
def test_killed_workers_are_replaced(fleet):
    with Load(fleet, teams=12) as load:
        for _ in range(2):
            load.advance()
            started = fleet[0].log().count("Application startup complete")
            workers_of(fleet[0])[0].kill()
            COUNTS["workers killed"] += 1
            eventually(lambda n=started: fleet[0].log().count("Application startup complete") > n)
        load.advance()
    audit(load.record, fleet[1])


@long_only
def test_workers_leave_with_a_killed_supervisor(tmp_path):
    in_folder = ("env", f"TMPDIR={tmp_path}")  # It has no chance to clear up after itself.
    with Server(tmp_path, None, "--workers", 2, prefix=in_folder) as server:
        workers = workers_of(server)
        server.process.kill()
        try:
            eventually(lambda: not is_listening(server))
        finally:
            for worker in workers:
                with suppress(psutil.NoSuchProcess):
                    worker.kill()
