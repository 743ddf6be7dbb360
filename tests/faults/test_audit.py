"""The audit is only worth something if it objects to a store that is wrong."""

import random
from contextlib import closing

import pytest
from sqlalchemy import text

from tests.faults.audit import findings
from tests.faults.fleet import transaction
from tests.faults.load import Client, Record, feedback_for
from tests.support.api import Problem, ok

TAMPERING = {
    "a decision is gone": ("lost", "DELETE FROM decisions WHERE {mine} AND id = 'silent'"),
    "a feedback is gone": (
        "lost",
        "UPDATE decisions SET status = 'pending', outcome = NULL WHERE {mine} AND id = 'first'",
    ),
    "a learner is gone": ("lost", "DELETE FROM learners WHERE {mine}"),
    "a learner counted twice": (
        "doubled",
        "UPDATE learners SET learned = learned + 1, version = 1 WHERE {mine}",
    ),
    "a learner has another's state": (
        "invented",
        "UPDATE learners SET version = 1, state = "
        "(SELECT state FROM learners WHERE {mine} AND segment = 'north') WHERE {mine}",
    ),
    "totals counted twice": ("doubled", "UPDATE totals SET y = 2 * y WHERE {mine}"),
    "a decision came from nowhere": (
        "invented",
        "UPDATE decisions SET id = 'other' WHERE {mine} AND id = 'silent'",
    ),
}


@pytest.fixture
def played(sqlite_fleet):
    server = sqlite_fleet[1]
    record = Record(server)
    name = record.named("hedge")
    with closing(Client(server, record)) as client:
        ids = {"first": None, "second": "north", "silent": None}
        made = client.select([{"problem": name, "decision_id": i, "segment": ids[i]} for i in ids])
        rng = random.Random(0)
        client.give_feedback([feedback_for(record, each, rng) for each in made[:2]])
    assert findings(record, server) == []
    return record, server, name


@pytest.mark.parametrize(("kind", "statement"), TAMPERING.values(), ids=TAMPERING)
def test_it_objects_to_a_tampered_store(played, kind, statement):
    record, server, name = played
    mine = "problem_id = (SELECT id FROM problems WHERE name = :name)"
    with transaction(server) as connection:
        connection.execute(text(statement.format(mine=mine)), {"name": name})
    assert kind in dict(findings(record, server))


def test_it_objects_to_feedback_that_the_client_did_not_send(played):
    record, server, name = played
    ok(Problem(server.http, name).feedback(decision_id="silent", losses=dict.fromkeys("abc", 1)))
    assert dict(findings(record, server)).keys() == {"invented"}
