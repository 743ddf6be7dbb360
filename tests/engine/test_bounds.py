"""Every transaction is bounded by its work, and problems share it fairly."""

import pytest
from sqlalchemy import Engine, event

from regretless.core.limits import KB, MB
from regretless.core.times import HOUR, MINUTE
from regretless.engine import costs
from regretless.engine.attempt import DEFERRED
from regretless.engine.cleanup import Tidy
from regretless.engine.commands import Delete
from regretless.engine.deadlines import Settle
from regretless.store.bulk import Read
from tests.engine.harness import feedback, select

TIMED = {"deadline": {"seconds": 60, "default": 1}}
WIDE_CONTEXT = {f"name-{number}": number for number in range(256)}


def count(harness, table, condition="1 = 1"):
    return harness.sql(f"SELECT count(*) FROM {table} WHERE {condition}")[0][0]


@pytest.fixture
def traffic(monkeypatch):
    """The bytes of each bulk read and of each statement sent."""
    sizes, execute = [], Read.execute

    class Measured:
        def __init__(self, result):
            self.text = result.scalar_one()
            sizes.append(len(self.text))

        def scalar_one(self):
            return self.text

    def note(connection, cursor, statement, parameters, *_):
        sizes.append(len(parameters.get("rows", "")) if isinstance(parameters, dict) else 0)

    monkeypatch.setattr(Read, "execute", lambda *given: Measured(execute(*given)))
    event.listen(Engine, "before_cursor_execute", note)
    yield sizes
    event.remove(Engine, "before_cursor_execute", note)


def test_a_backlog_is_settled_in_small_transactions_after_the_callers(harness):
    names = [f"p{number}" for number in range(8)]
    for name in names:
        harness.declare(name, **TIMED)
        harness.commit(*(select(name, segment=str(number)) for number in range(400)))
    harness.time += HOUR
    harness.restart()
    *_, served = harness.once(*map(Settle, names), select("p0"))
    assert b'"assignment":"new"' in served
    assert 8 <= count(harness, "decisions", "status = 'defaulted'") <= costs.TRANSACTION / 4
    harness.commit(*map(Settle, names))
    assert harness.sql("SELECT sum(learned), max(learned) FROM learners") == [(3_200, 1)]


def test_settling_outruns_a_flood_of_selects(harness):
    harness.declare("p", **TIMED)
    harness.commit(*(select("p", segment=str(number % 1_000)) for number in range(3_000)))
    harness.time += HOUR
    settle, made = Settle("p", most=1_000), 0
    for number in range(5):
        *replies, settle = harness.once(*(select("p", segment=str(n)) for n in range(999)), settle)
        # The first transaction does not know of the backlog yet.
        made += len(replies) - replies.count(DEFERRED) if number else 0
    assert 500 < made < count(harness, "decisions", "status = 'defaulted'")


def large_learners(harness, name, segments):
    harness.declare(name, map(str, range(128)), algorithm="contextual", **TIMED)
    harness.commit(
        *(select(name, segment=str(number), context=WIDE_CONTEXT) for number in range(segments))
    )
    harness.time += 2 * MINUTE


def test_large_learners_are_written_read_and_deleted_a_few_at_a_time(harness, traffic):
    large_learners(harness, "p", 60)
    traffic.clear()
    rest = harness.once(Settle("p"))
    assert 0 < sum(traffic) < 8 * MB
    harness.commit(*rest)
    assert harness.sql("SELECT sum(length(state)) FROM learners")[0][0] > 40 * MB

    harness.restart()
    traffic.clear()
    replies = harness.once(*(select("p", segment=str(number)) for number in range(60)))
    assert 0 < replies.count(DEFERRED) < 60
    assert sum(traffic) < 12 * MB

    harness.call(Delete("p"))
    ((deleted,),) = harness.sql("SELECT name FROM problems")
    rest = harness.once(Tidy(deleted))
    assert count(harness, "learners") > 0
    harness.commit(*rest)
    assert count(harness, "learners") == 0


def test_large_problems_are_read_a_few_at_a_time(harness, traffic):
    names = [f"p{number}" for number in range(30)]
    for name in names:
        harness.declare(name, {str(arm): {"value": "x" * 60 * KB} for arm in range(16)})
    harness.restart()
    traffic.clear()
    replies = harness.once(*map(select, names))
    assert 0 < replies.count(DEFERRED) < 30
    assert sum(traffic) < 12 * MB
    assert {len(reply["value"]) for reply in harness.commit(*map(select, names))} == {60 * KB}


def test_large_decisions_are_read_when_needed_and_come_back_whole(harness):
    harness.declare("p", deadline={"seconds": 60, "default": 0, "combine": "sum"})
    harness.commit(select("p", unit="u"), *(select("p", decision_id=str(n)) for n in range(900)))
    bulky = {"unit": "u", "loss": 1, "metadata": "x" * 4_000}
    harness.commit(*(feedback("p", event_id=str(number), **bulky) for number in range(20)))
    others = [feedback("p", decision_id=str(n), event_id="e", loss=0) for n in range(900)]
    units = [select("p", unit=str(number)) for number in range(90)]
    again, new, *_ = harness.commit(
        feedback("p", event_id="19", **bulky), feedback("p", event_id="20", **bulky), *units
    )
    assert (again["status"], new["status"]) == ("duplicate", "held")
    harness.commit(*others)
    harness.time += HOUR
    harness.call(Settle("p", most=1_000))
    assert harness.sql("SELECT sum(y) FROM totals") == [(21,)]


def test_costly_problems_cannot_keep_a_cheap_one_waiting(harness):
    costly = [f"costly-{number}" for number in range(6)]
    for name in costly:
        harness.declare(name, {str(arm): {"value": "x" * 60 * KB} for arm in range(40)}, choose=39)
    harness.declare("cheap")
    flood = [select(name) for name in costly for _ in range(20)]
    waits = []
    for _ in range(6):
        *replies, cheap = harness.once(*flood, select("cheap"))
        assert replies.count(DEFERRED) > 100
        flood = [select(command.problem) for command in flood]
        waits.append(cheap is DEFERRED)
    assert not any(waits)
    assert len(harness.sql("SELECT DISTINCT problem_id FROM decisions")) == 7


def test_a_stream_of_costly_newcomers_cannot_starve_a_busy_problem(harness):
    values = {str(arm): {"value": "x" * 60 * KB} for arm in range(50)}
    waiting = [f"large-{number}" for number in range(12)]
    for name in waiting:
        harness.declare(name, values)
    harness.restart()
    harness.declare("busy")
    harness.call(select("busy"))
    served = []
    while waiting:
        replies = harness.once(*map(select, waiting), *(select("busy") for _ in range(50)))
        served.append(replies[len(waiting) :].count(DEFERRED) < 50)
        waiting = [name for name, reply in zip(waiting, replies, strict=False) if reply is DEFERRED]
    assert len(served) > 3
    assert all(served)
