"""Work that has piled up is done in portions, while every problem goes on being served."""

from concurrent.futures import ThreadPoolExecutor

from tests.faults.audit import audit
from tests.faults.fleet import (
    CAPPED,
    FAR_DEADLINE,
    OPTIONS,
    WIDE_CONTEXT,
    ask,
    assert_clean_log,
    memory_mb,
    restart_after_downtime,
)
from tests.faults.load import Load
from tests.faults.scale import COUNTS, scaled
from tests.support.api import Problem
from tests.support.server import Server, eventually


def waiting(server):
    return ask(server, "SELECT count(*) FROM decisions WHERE due = time")


def test_a_backlog_of_deadlines_is_learned_once_and_turns_nobody_away(tmp_path, database_url):
    each = scaled(1_500, 3_000)
    with Server(tmp_path, database_url, *OPTIONS, prefix=CAPPED) as server:
        problems = [
            Problem(server.http).create(deadline=FAR_DEADLINE) for _ in range(scaled(12, 60))
        ]
        for problem in problems:
            problem.batch("/select", [{"segment": str(number % 1_000)} for number in range(each)])
        restart_after_downtime(server)
        seen = set()
        with Load([server], teams=2) as load:
            eventually(lambda: seen.add(left := waiting(server)) or not left, 600)
        COUNTS["overdue decisions after downtime"] += each * len(problems)
        assert len(seen) > 4, "the backlog was not settled in portions"
        assert not load.record.setbacks
        audit(load.record, server)
        names = ", ".join(f"'{problem.name}'" for problem in problems)
        learners = f"learners JOIN problems ON id = problem_id WHERE name IN ({names})"
        assert ask(server, f"SELECT sum(learned) FROM {learners}") == each * len(problems)
    assert_clean_log(server)


def test_large_learners_settle_in_bounded_memory(tmp_path, database_url):
    selects = [
        {"segment": str(number), "context": WIDE_CONTEXT} for number in range(scaled(150, 450))
    ]
    with Server(tmp_path, database_url, *OPTIONS, prefix=CAPPED) as server:
        problem = Problem(server.http)
        problem.create(
            [str(number) for number in range(128)], algorithm="contextual", deadline=FAR_DEADLINE
        )
        problem.batch("/select", selects)
        restart_after_downtime(server)
        eventually(lambda: not waiting(server), 200)
        problem.batch("/select", selects)
        assert problem.get(segment="0")["learned"] == 1
        assert memory_mb(server, "VmHWM") < 500
    assert_clean_log(server)


def test_retention_serves_a_quiet_problem_during_a_flood(tmp_path, database_url):
    with Server(tmp_path, database_url, *OPTIONS) as server:
        flooded, quiet = (
            Problem(server.http, name).create(retention_days=1e-6) for name in ("a-flood", "quiet")
        )
        quiet.batch("/select", [{}] * 100)

        def flood(_):
            sent = 0
            while quiet.log() and sent < 500_000:
                sent += len(flooded.batch("/select", [{}] * 2_000))
            return sent

        with ThreadPoolExecutor(3) as pool:
            assert max(pool.map(flood, range(3))) < 500_000
        eventually(lambda: not ask(server, "SELECT count(*) FROM decisions"))
    assert_clean_log(server)
