"""Relearning under load, through crashes and on several replicas."""

from tests.faults.audit import audit
from tests.faults.fleet import OPTIONS, ask, assert_clean_log, transaction
from tests.faults.load import Load
from tests.faults.scale import COUNTS, scaled
from tests.support.api import Problem, ok, refusal
from tests.support.server import Server, eventually


def relearn(problem, **body):
    return ok(problem.http.post(f"{problem.path}/relearn", json=body))["relearning"]


def past(number):
    return {"round_id": number, "arm": "ab"[number % 2], "probability": 0.5, "loss": number % 10}


def finished(problem):
    return eventually(lambda: problem.get()["relearned"], 120)


def relearn_under(load, server):
    """Begin on each of the load's problems."""
    problems = [Problem(server.http, name) for name in load.record.kinds]
    for problem in problems:
        relearn(problem)
    COUNTS["relearns under load"] += len(problems)
    return problems


def is_killed_past(server, problem, progress):
    """Kill the server and start it again. Whether that interrupted the relearn."""
    while (seen := problem.get()["relearning"]) and seen["progress"] <= progress:
        pass
    server.kill()
    COUNTS["servers killed"] += 1
    unfinished = ask(server, f"SELECT next_generation FROM problems WHERE name = '{problem.name}'")
    server.start()
    return bool(unfinished)


def test_replicas_relearn_under_load_and_lose_nothing(fleet):
    with Load(fleet, teams=6) as load:
        for turn in range(scaled(2, 10)):
            load.advance(5)
            for problem in relearn_under(load, fleet[turn % len(fleet)]):
                assert finished(problem)["missing"] == 0
        load.advance()
    audit(load.record, fleet[0])


def test_a_damaged_learner_is_rebuilt_through_kill_9(tmp_path, database_url):
    good, bad = scaled(6_000, 60_000), 2_000
    with Server(tmp_path, database_url, *OPTIONS) as server:
        problem = Problem(server.http).create()

        def send(numbers, **fields):
            for start in numbers[::2_000]:
                problem.batch("/feedback", [past(n) | fields for n in range(start, start + 2_000)])

        send(range(good))
        learned = problem.get()["distribution"]
        send(range(good, good + bad), occurred_at="2024-05-01T12:30:00Z", loss=0)
        server.kill()
        with transaction(server) as connection:
            connection.exec_driver_sql("UPDATE learners SET state = substr(state, 5)")
        server.start()
        assert f"POST {problem.path}/relearn" in refusal(problem.post("/select"), 503)

        with Load([server], teams=2) as load:
            load.advance()
            hour = {"from": "2024-05-01T12:00:00Z", "to": "2024-05-01T13:00:00Z"}
            others = relearn_under(load, server)
            relearn(problem, void=hour)
            problem.select()
            # In the scan, and in the replay.
            interrupted = [is_killed_past(server, problem, progress) for progress in (0, 0.2)]
            assert any(interrupted)
            done = finished(problem)
            assert all(map(finished, others))
        audit(load.record, server)
        assert (done["learned"], done["voided"], done["missing"]) == (good, bad, 0)
        assert problem.get()["distribution"] == learned
        counts = ok(server.http.get(f"{problem.path}/report"))["counts"]
        assert (counts["learned"], counts["void"], counts["pending"]) == (good, bad, 1)
    assert_clean_log(server)
