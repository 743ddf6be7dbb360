"""Many processes on one database."""

import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager

import psycopg
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.faults.audit import audit
from tests.faults.fleet import transaction
from tests.faults.load import ARMS, Client, Load, Record, feedback_for
from tests.faults.scale import scaled
from tests.support.api import Problem, ok
from tests.support.server import eventually

REQUESTS = "regretless_request_seconds_count"


def three_of(fleet):
    """On SQLite the third process is the first server's other worker."""
    return [*fleet, *fleet][:3]


def on_each(servers, work):
    with ThreadPoolExecutor(len(servers)) as pool:
        return list(pool.map(work, range(len(servers)), servers))


def test_simultaneous_first_starts_make_one_admin_key(postgresql_fleet):
    (path,) = postgresql_fleet[0].folder.glob("*.key")
    assert path.stat().st_mode & 0o777 == 0o600
    assert sum(server.log().count("created an admin key") for server in postgresql_fleet) == 1
    with transaction(postgresql_fleet[1]) as connection:
        admins = "SELECT count(*) FROM api_keys WHERE label = 'created at first start'"
        assert connection.exec_driver_sql(admins).scalar_one() == 1


def test_replicas_race_on_ids_units_deadlines_and_arms(fleet):
    servers = three_of(fleet)

    def change_arms(name, step):
        def change(place, server):
            problem, arm = Problem(server.http, name), f"{step}-{place}"
            ok(problem.patch(add_arms=[arm, f"{step}-shared"]))
            ok(problem.put(ARMS))
            ok(problem.patch(arms={arm: {"paused": True}}))
            ok(problem.patch(remove_arms=[f"{step}-shared"]))

        on_each(servers, change)

    steps = range(scaled(2, 8))
    with Load(servers, teams=4, rivals=True) as load:
        changed = [load.record.named("bandit"), load.record.named("timed")]
        for step in steps:
            load.advance(scaled(5, 15))
            for name in changed:
                change_arms(name, step)
    audit(load.record, fleet[1])
    assert max(map(len, load.record.decisions.values())) == 3
    expected = dict.fromkeys(ARMS, False) | {f"{s}-{at}": True for s in steps for at in range(3)}
    for name in changed:
        for server in fleet:
            arms = Problem(server.http, name).get()["arms"]
            assert {arm: arms[arm]["paused"] for arm in arms} == expected


def test_replicas_race_to_create_a_problem(fleet):
    name = Problem(None).name
    replies = on_each(three_of(fleet), lambda at, each: Problem(each.http, name).put([f"arm{at}"]))
    assert sorted(reply.status_code for reply in replies) == [200, 200, 201]
    assert Problem(fleet[0].http, name).get()["arms"].keys() == {"arm0", "arm1", "arm2"}


def test_feedback_on_one_replica_shapes_the_next_select_on_another(fleet):
    first = Problem(fleet[1].http).create(feedback="full", algorithm="ftl")
    second = Problem(fleet[0].http, first.name)
    decision = first.select()
    for number in range(scaled(10, 50)):
        leader, other = decision["arm"], "ab".replace(decision["arm"], "")
        ok(second.feedback(decision, losses={leader: 1 if number else 0.5, other: 0}))
        decision = first.select()
        assert (decision["arm"], decision["probability"]) == (other, 1)


def test_feedbacks_over_64_connections_with_some_hanging_up(fleet):
    record = Record(fleet[0])
    names = [record.named("bandit"), record.named("hedge")]
    with closing(Client(fleet[0], record)) as client:
        decisions = client.select([{"problem": name} for name in names] * scaled(1_000, 2_000))

    def report(place, server):
        rng = random.Random(place)
        with closing(Client(server, record)) as client:
            for decision in decisions[place::64]:
                items, chance = [feedback_for(record, decision, rng)], rng.random()
                if chance < 0.1:
                    client.give_feedback_and_hang_up(items)
                if chance > 0.05:
                    client.give_feedback(items)

    def handled():
        counts = samples(fleet[0]).items()
        return sum(n for (name, labels), n in counts if name == REQUESTS and "/feedback" in labels)

    before = handled()
    on_each([fleet[0]] * 64, report)
    # Feedback whose sender has left may still be on its way, and the audit needs a store at rest.
    tries = sum(map(len, record.sent.values())) + len(record.setbacks)
    eventually(lambda: handled() - before >= tries)
    audit(record, fleet[1])
    assert len(record.sent) == len(decisions) > len(record.feedback)


@contextmanager
def holding(server, statement, name):
    """What a replica that froze in the middle of a transaction would hold."""
    with psycopg.connect(server.database_url) as frozen:
        frozen.execute(statement, [name])
        yield
        frozen.rollback()


LOCK = "SELECT FROM problems WHERE name = %s FOR NO KEY UPDATE"
UNCOMMITTED_DECISION = """
    INSERT INTO decisions (problem_id, id, time, segment, status, choice, sticky)
    SELECT id, 'contested', 0, '', 'pending', '', 0 FROM problems WHERE name = %s"""


@pytest.mark.parametrize(
    ("statement", "path", "fields"),
    [
        (LOCK, "/feedback", {"round_id": "r", "arm": "a", "loss": 1}),
        (UNCOMMITTED_DECISION, "/select", {"decision_id": "contested"}),
    ],
    ids=["its lock", "an uncommitted decision"],
)
def test_a_problem_held_elsewhere_does_not_stall_the_others(
    postgresql_fleet, statement, path, fields
):
    server = postgresql_fleet[1]
    timed = {"deadline": {"seconds": 0.05, "default": 1}}
    held, free = Problem(server.http).create(**timed), Problem(server.http).create(**timed)
    with ThreadPoolExecutor(2) as pool, ExitStack() as hold:
        hold.enter_context(holding(server, statement, held.name))
        held.select()  # Its deadline is one more thing that has to wait.
        single = pool.submit(held.post, path, **fields)
        batch = pool.submit(held.batch, path, [fields] * 1_500)
        eventually(lambda: samples(server)["regretless_queued", ()] > 1_500)
        free.batch("/select", [{}] * 300)
        eventually(lambda: free.get()["learned"] == 300)
        assert not single.done()
        hold.close()
        ok(single.result())
        batch.result()
    assert len(held.log()) == 2


def samples(server):
    """From a new connection, which any worker may take."""
    response = server.http.get("/metrics", headers={"Connection": "close"})
    return {
        (sample.name, tuple(sample.labels.values())): sample.value
        for family in text_string_to_metric_families(response.text)
        for sample in family.samples
    }


def test_metrics_add_up_over_workers_and_do_not_grow_with_segments(fleet):
    server = fleet[0]
    record = Record(server)
    name, rng = record.named("bandit"), random.Random(0)

    def play(place, server):
        with closing(Client(server, record)) as client:
            items = [{"problem": name, "segment": f"segment-{place}-{n}"} for n in range(5)]
            client.give_feedback([feedback_for(record, each, rng) for each in client.select(items)])

    on_each([server] * 4, play)
    before = samples(server)
    on_each([server] * 64, play)
    for _ in range(6):
        after = samples(server)
        assert after["regretless_decisions_total", (name,)] == 68 * 5
        assert after["regretless_learned_total", (name,)] == 68 * 5
    requests = REQUESTS, ("/select/batch", "200")
    assert after[requests] - before[requests] == 64
    assert not [key for key in after.keys() - before.keys() if "/metrics" not in key[1]]
