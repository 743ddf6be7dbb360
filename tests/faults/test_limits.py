"""Every limit, at it and far over it, on servers whose memory is capped."""

import json
import socket
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, closing
from http.client import HTTPResponse, IncompleteRead

import pytest
from sqlalchemy import update

from regretless.core import limits
from regretless.core.limits import KB, MB
from regretless.engine.committer import QUEUE_COMMANDS
from regretless.store.tables import problems
from tests.conftest import DATABASES, require
from tests.faults.fleet import CAPPED, memory_mb, reset_peak_memory, transaction
from tests.faults.scale import COUNTS, long_only, scaled
from tests.support.api import Problem, ok, refusal
from tests.support.server import eventually

JSON = {"Content-Type": "application/json"}
HORDE = scaled(100_000, 500_000)
ROUND = {"round_id": "r", "arm": "a", "loss": 1}


@pytest.fixture(params=scaled(["postgresql"], DATABASES))
def replica(request):
    """PostgreSQL is the stricter of the two about sizes and characters."""
    return request.getfixturevalue(f"{request.param}_fleet")[1]


@pytest.fixture
def problem(replica):
    """Not yet created. The server must outlive whatever a test does to it."""
    require(CAPPED, "prlimit")
    problem = Problem(replica.http)
    yield problem
    replica.http.delete(problem.path)
    ok(replica.http.get("/readyz"))
    assert "MemoryError" not in replica.log()


@pytest.fixture
def parser(sqlite_fleet):
    """For what is refused before any database is asked."""
    require(CAPPED, "prlimit")
    return sqlite_fleet[1]


def names(count):
    return [f"{number:x}" for number in range(count)]


def text(json_bytes):
    return "x" * (json_bytes - 2)


def nested(levels):
    return json.loads("[" * levels + "]" * levels)


def select(field, value=lambda size: "x" * size):
    return lambda problem, size: problem.create().post("/select", **{field: value(size)})


def arm(field, value, **settings):
    return lambda problem, size: problem.put({"a": {field: value(size)}}, **settings)


def imported(field):
    return lambda problem, size: problem.create().feedback(**ROUND | {field: size})


def batch(problem, size):
    requests = [{"problem": problem.create().name}] * size
    return problem.http.post("/select/batch", json={"requests": requests})


def padded(problem, size):
    body = json.dumps({"problem": problem.create().name}).encode().ljust(size)
    return problem.http.post("/select", content=body, headers=JSON)


def streamed(problem, size):
    head = json.dumps({"problem": problem.create().name}).encode().ljust(MB)
    chunks = (b" " * MB if place else head for place in range(size // MB))
    return problem.http.post("/select", content=chunks, headers=JSON)


def containers(problem, size):
    arms = {name: {"value": [[]] * 10_000} for name in names(size // 10_000)}
    del arms["0"]["value"][: 2 * len(arms) + 2]  # The body, its arms and their values count too.
    return problem.put(arms)


def context(problem, size):
    problem.create(algorithm="contextual")
    return problem.post("/select", context=dict.fromkeys(names(size), 1))


def every_arm(problem, size):
    problem.create(names(limits.ARMS), feedback="full")
    return problem.feedback(round_id="r", losses=dict.fromkeys(names(size), 1))


# How to try a size, the size that must work, the least that must not, and one far over.
LIMITS = {
    "body": (padded, limits.BODY_BYTES, limits.BODY_BYTES + 1, 64 * MB),
    "streamed body": (streamed, limits.BODY_BYTES, limits.BODY_BYTES + MB, scaled(64, 1024) * MB),
    "containers": (containers, limits.BODY_CONTAINERS, limits.BODY_CONTAINERS + 10_000, 2_000_000),
    "batch": (batch, limits.BATCH_ITEMS, limits.BATCH_ITEMS + 1, 200_000),
    "arms": (lambda problem, n: problem.put(names(n)), limits.ARMS, limits.ARMS + 1, HORDE),
    "losses": (every_arm, limits.ARMS, limits.ARMS + 1, HORDE),
    "eligible": (select("eligible", lambda n: ["a"] * n), limits.ARMS, limits.ARMS + 1, 10**6),
    "arm name": (lambda problem, size: problem.put(["é" * size]), 200, 201, MB),
    "decision id": (select("decision_id"), 128, 129, 7 * MB),
    "unit": (select("unit", lambda size: "\U0001f600" * size), 200, 201, MB),
    "segment": (select("segment"), 200, 201, 7 * MB),
    "problem name": (
        lambda p, size: Problem(p.http, p.name.ljust(size, "x")).put(),
        128,
        129,
        9000,
    ),
    "value": (arm("value", text), limits.VALUE_BYTES, limits.VALUE_BYTES + 1, 7 * MB),
    "depth": (arm("value", nested), limits.JSON_DEPTH, limits.JSON_DEPTH + 1, 500),
    "features": (
        arm("features", lambda size: [1] * size, algorithm="linear"),
        limits.FEATURES,
        limits.FEATURES + 1,
        10**6,
    ),
    "metadata": (select("metadata", text), limits.METADATA_BYTES, limits.METADATA_BYTES + 1, MB),
    "context": (context, limits.CONTEXT_NAMES, limits.CONTEXT_NAMES + 1, HORDE),
    "magnitude": (imported("loss"), limits.MAGNITUDE, limits.MAGNITUDE + 1, 1e308),
    "probability": (imported("probability"), limits.SMALLEST_PROBABILITY, 9e-7, 5e-324),
    "days": (
        lambda problem, days: problem.put(retention_days=days),
        limits.LONGEST_DAYS,
        limits.LONGEST_DAYS + 1,
        1e308,
    ),
    "seconds": (
        lambda p, days: p.put(deadline={"seconds": days * 86_400, "default": 0}),
        limits.LONGEST_DAYS,
        limits.LONGEST_DAYS + 1,
        1e300,
    ),
}


@pytest.mark.parametrize(("attempt", "most", "over", "far_over"), LIMITS.values(), ids=LIMITS)
def test_a_limit_holds_exactly(problem, attempt, most, over, far_over):
    for size in (far_over, over):
        response = attempt(problem, size)
        assert len(refusal(response, 413 if response.status_code == 413 else 422)) < 1_000
    assert not ok(attempt(problem, most)).get("failed")


def test_settings_are_limited_however_they_arrive(problem):
    def arms(prefix, count):
        return {f"{prefix}{n}": {"value": text(limits.VALUE_BYTES)} for n in range(count)}

    fitting = limits.SETTINGS_BYTES // limits.VALUE_BYTES - 1
    problem.create(arms("first", fitting))
    for more in (1, fitting):
        refusal(problem.patch(add_arms=arms("more", more)), 422, "settings_too_large")
    assert problem.select()["value"] == text(limits.VALUE_BYTES)


@pytest.mark.parametrize(
    ("arms", "most"),
    [(2, limits.SEGMENTS), (limits.ARMS, limits.ARMS_TIMES_SEGMENTS // limits.ARMS)],
)
def test_segments_are_limited(problem, replica, arms, most):
    """The count starts just short of the limit, in place of gigabytes of learners."""
    problem.create(["a", *names(arms + 16)[17:]])
    with transaction(replica) as connection:
        this = problems.c.name == problem.name
        connection.execute(update(problems).where(this).values(segments=most - 1))
    ok(problem.feedback(**ROUND, segment="last"))
    refusal(problem.feedback(**ROUND | {"round_id": "s"}, segment="over"), 422, "too_many_segments")
    refusal(problem.post("/select", segment="over"), 422, "too_many_segments")
    problem.select(segment="last")


@pytest.mark.parametrize(
    ("metadata", "most"), [(None, limits.EVENTS), (text(4 * KB), limits.EVENT_BYTES // (4 * KB))]
)
def test_a_decisions_outcomes_are_limited(problem, metadata, most):
    problem.create(deadline={"seconds": 600, "default": 0, "combine": "sum"})
    event = {"problem": problem.name, "decision_id": problem.select()["decision_id"], "loss": 1}
    requests = [event | {"event_id": name, "metadata": metadata} for name in names(most + 20)]
    results = ok(problem.http.post("/feedback/batch", json={"requests": requests}))["results"]
    taken = results.count({"status": "held"})
    assert (most - 5 if metadata else most) <= taken <= most
    assert {each["error"]["code"] for each in results[taken:]} == {"too_many_events"}


def array(item, size=limits.BODY_BYTES - 100):
    return b"[%s]" % b",".join([item] * (size // (len(item) + 1)))


def members(value, count):
    return b"{%s}" % b",".join(b'"%x":%s' % (number, value) for number in range(count))


COSTLY = {
    "empty objects": ("POST /select", lambda: array(b"{}")),
    "nested arrays": ("POST /select", lambda: array(b"[" * 100 + b"]" * 100)),
    "one deep array": ("POST /select", lambda: b"[" * 400_000),
    "numbers": ("POST /select", lambda: b'{"problem":"p","metadata":%s}' % array(b"0.5")),
    "one long number": ("POST /feedback", lambda: b'{"loss":%s}' % (b"9" * 7 * MB)),
    "unknown fields": ("POST /select", lambda: members(b"0", 800_000)),
    "unknown settings": ("PUT /problems/p", lambda: b'{"deadline":%s}' % members(b"0", 800_000)),
    "unknown options": (
        "PUT /problems/p",
        lambda: b'{"arms":["a"],"algorithm":{"name":"hedge",%s}' % members(b"0", 800_000)[1:],
    ),
    "one bad arm": ("PUT /problems/p", lambda: b'{"arms":{"a":%s}}' % members(b"0", 800_000)),
    "many bad arms": (
        "PUT /problems/p",
        lambda: b'{"arms":%s}' % members(members(b"0", 100), limits.ARMS),
    ),
    "changes to no arm": ("PATCH /problems/p", lambda: b'{"arms":%s}' % members(b"{}", 490_000)),
}


@pytest.mark.parametrize(("route", "body"), COSTLY.values(), ids=COSTLY)
def test_costly_bodies_are_refused_cheaply(parser, route, body):
    content = body()
    assert len(content) <= limits.BODY_BYTES
    reset_peak_memory(parser)
    before = memory_mb(parser)

    def send(_):
        return parser.http.request(*route.split(), content=content, headers=JSON)

    with ThreadPoolExecutor(3) as pool:
        for response in pool.map(send, range(scaled(1, 6))):
            assert response.status_code in (413, 422), response.text
            assert len(response.content) < 2_000
    assert memory_mb(parser, "VmHWM") < before + 250


def test_a_refused_body_is_let_go_at_once(parser):
    route, body = COSTLY["numbers"]
    content, memory = body(), []
    for _ in range(4):
        refusal(parser.http.request(*route.split(), content=content, headers=JSON), 422)
        memory.append(memory_mb(parser))
    assert memory[-1] < memory[0] + 120


def test_brackets_in_text_are_not_containers(parser):
    value = '\\"[{' * 10_000
    arms = Problem(parser.http).create({name: {"value": value} for name in names(30)}).get()["arms"]
    assert arms["0"]["value"] == value


def connect(server):
    return socket.create_connection(("127.0.0.1", server.port), timeout=60)


def reply_on(connection):
    response = HTTPResponse(connection)
    response.begin()
    return response


def post_head(server, path, length):
    head = f"POST {path} HTTP/1.1\r\nHost: here\r\nX-API-Key: {server.key}\r\n"
    return f"{head}Content-Type: application/json\r\nContent-Length: {length}\r\n\r\n".encode()


def test_headers_are_limited(parser):
    ok(parser.http.get("/healthz", headers={"Cookie": "x" * (limits.HEADER_BYTES - KB)}))
    with connect(parser) as connection:
        connection.sendall(
            b"GET /healthz HTTP/1.1\r\nCookie: ".ljust(limits.HEADER_BYTES + 1, b"x")
        )
        assert json.loads(reply_on(connection).read())["code"] == "headers_too_large"
    with connect(parser) as connection:
        connection.sendall(b"GET /healthz HTTP/1.1\r\nCookie: ")
        with pytest.raises(ConnectionError):
            connection.sendall(b"x" * 64 * MB)


def test_unfinished_uploads_are_bounded_and_leave_small_requests_alone(parser):
    problem = Problem(parser.http).create()
    with ExitStack() as stack:
        for _ in range(scaled(8, 120)):
            upload = stack.enter_context(connect(parser))
            upload.sendall(post_head(parser, "/select", limits.BODY_BYTES) + b" " * 7 * MB)
        assert reply_on(upload).status == 503
        problem.select()
    eventually(lambda: padded(problem, limits.BODY_BYTES).is_success)


def large_selects(problem, count):
    problem.create({"a": {"value": text(limits.VALUE_BYTES)}})
    return json.dumps({"requests": [{"problem": problem.name}] * count}).encode()


def test_a_batchs_reply_is_limited_and_the_rest_is_not_run(problem):
    body = large_selects(problem, limits.BATCH_ITEMS)
    reply = ok(problem.http.post("/select/batch", content=body, headers=JSON))
    answered = limits.BATCH_ITEMS - reply["failed"]
    assert answered == pytest.approx(limits.REPLY_BYTES / limits.VALUE_BYTES, abs=2)
    assert {each["error"]["code"] for each in reply["results"][answered:]} == {"reply_too_large"}
    assert len(problem.log()) == answered


def test_slow_readers_of_large_replies_are_bounded_and_stall_nobody(parser):
    problem = Problem(parser.http)
    body = large_selects(problem, 400)
    with ExitStack() as stack:
        readers = [stack.enter_context(connect(parser)) for _ in range(scaled(10, 40))]
        for reader in readers:
            reader.sendall(post_head(parser, "/select/batch", len(body)) + body)
        replies = [stack.enter_context(closing(reply_on(reader))) for reader in readers]
        problem.select()
        whole = [reply for reply in replies if is_whole(reply)]
    assert 2 <= len(whole) <= 7
    assert len(problem.log()) == 400 * len(readers) + 1


def is_whole(reply):
    try:
        return len(json.loads(reply.read())["results"]) == 400
    except (ConnectionError, IncompleteRead):
        return False


@long_only
def test_many_large_replies_at_once_fit_in_memory(parser):
    arms = {name: {"value": text(limits.VALUE_BYTES)} for name in names(120)}
    body = json.dumps({"problem": Problem(parser.http).create(arms, choose=119).name}).encode()

    def ask(_):
        with connect(parser) as connection:
            connection.sendall(post_head(parser, "/select", len(body)) + body)
            return reply_on(connection).status

    with ThreadPoolExecutor(90) as pool:
        assert set(pool.map(ask, range(90))) - {503} == {200}


def test_a_slow_reader_of_the_log_holds_no_transaction(problem, replica):
    problem.create().batch("/select", [{"metadata": text(4 * KB)}] * 1_800)
    problem.batch("/select", [{"metadata": text(4 * KB)}] * 1_800)
    with replica.http.stream("GET", f"{problem.path}/decisions") as export:
        lines = export.iter_lines()
        next(lines)
        latest = problem.select()
        # A snapshot that was held open could not show a decision made after it began.
        *earlier, last = lines
    assert (len(earlier), json.loads(last)["decision_id"]) == (3_599, latest["decision_id"])


def test_a_large_batch_takes_turns_with_other_requests(problem):
    problem.create()
    with ThreadPoolExecutor(1) as pool:
        sent = pool.submit(problem.batch, "/select", [{}] * limits.BATCH_ITEMS)
        while not sent.done():
            problem.select(segment="single")
        sent.result()
    order = "".join("s" if row["segment"] else "b" for row in problem.log())
    assert order.strip("s").count("s") >= 2, "single requests waited for the whole batch"


def test_a_full_queue_turns_batches_away_and_recovers(problem, replica):
    problem.create()
    requests = [{"problem": problem.name, **ROUND}] * limits.BATCH_ITEMS
    count = QUEUE_COMMANDS // limits.BATCH_ITEMS + 1

    def send(_=None):
        return problem.http.post("/feedback/batch", json={"requests": requests})

    with ThreadPoolExecutor(count) as pool:
        with transaction(replica) as connection:  # Nothing can leave the queue meanwhile.
            connection.execute(
                update(problems).where(problems.c.name == problem.name).values(timed=0)
            )
            sent = [pool.submit(send) for _ in range(count)]
            first = next(as_completed(sent)).result()
        refusal(first, 503, "overloaded")
        assert first.headers["Retry-After"]
    ok(problem.feedback(**ROUND))
    assert problem.get()["learned"] == 1


@long_only
def test_selects_without_feedback_keep_memory_flat_and_choices_spread(problem, replica):
    problem.create(names(4))
    chosen, memory = Counter(), []
    for _ in range(200):
        chosen.update(each["arm"] for each in problem.batch("/select", [{}] * 1_000))
        memory.append(memory_mb(replica))
    COUNTS["selects with no feedback"] += chosen.total()
    assert max(memory[100:]) < max(memory[:100]) + 10
    assert list(chosen.values()) == pytest.approx([50_000] * 4, rel=0.03)
