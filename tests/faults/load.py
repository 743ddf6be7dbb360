"""Seeded clients that retry as careful ones would, and write down all that they are told."""

import http.client
import json
import random
import threading
import time
import uuid
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import count

from tests.support.api import Problem
from tests.support.server import eventually

SEED = "a-seed-that-must-stay-secret"
ARMS = ("a", "b", "c")
RATE = 0.01
SETTINGS = {
    "bandit": {},
    "timed": {"deadline": {"seconds": 0.5, "default": 1}},
    # Its distribution follows from the log alone, whatever the order of learning.
    "hedge": {"feedback": "full", "algorithm": {"name": "hedge", "rate": RATE}},
}
_SEGMENTS = (None, "north", "south")
_PATIENCE_SECONDS = 60


class Record:
    """What clients sent and were told about some new problems. A key is (problem, decision id)."""

    def __init__(self, server):
        run = uuid.uuid4().hex[:8]
        self.kinds = {f"{kind}-{run}": kind for kind in SETTINGS}
        for name, kind in self.kinds.items():
            Problem(server.http, name).create(ARMS, seed=SEED, **SETTINGS[kind])
        self.decisions = defaultdict(list)
        self.feedback = defaultdict(list)
        self.sent = defaultdict(list)
        self.orphans = []
        """The problem of each try that may have made a decision whose id nobody knows."""
        self.setbacks = []
        self.surprises = []

    def named(self, kind):
        return next(name for name in self.kinds if self.kinds[name] == kind)


class Client:
    """One keep-alive connection. It is leaner than httpx, which would starve the servers."""

    def __init__(self, server, record):
        self.record = record
        self._connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=60)
        self._headers = {"Content-Type": "application/json", "X-API-Key": server.key}

    def close(self):
        self._connection.close()

    def _post(self, path, items):
        path, body = (path, items[0]) if len(items) == 1 else (f"{path}/batch", {"requests": items})
        self._connection.request("POST", path, json.dumps(body).encode(), self._headers)

    def _try(self, path, items):
        """Each item's reply or error."""
        try:
            self._post(path, items)
            response = self._connection.getresponse()
            body = response.read()
        except (OSError, http.client.HTTPException) as error:
            self.close()
            code = "unreachable" if isinstance(error, ConnectionRefusedError) else "no_reply"
            return [{"error": {"status": 503, "code": code}}] * len(items)
        if response.status == 200:
            return json.loads(body)["results"] if len(items) > 1 else [json.loads(body)]
        error = {"status": response.status, "code": "malformed", "detail": body}
        if response.getheader("Content-Type") == "application/problem+json":
            error = json.loads(body)
        if response.status == 503 and not response.getheader("Retry-After"):
            self.record.surprises.append(error)
        return [{"error": error}] * len(items)

    def _until_answered(self, path, items):
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while items:
            again = []
            for item, result in zip(items, self._try(path, items), strict=True):
                error = result.get("error")
                if not error:
                    yield item, result
                elif error["status"] == 503:
                    self._note_setback(item, error["code"])
                    again.append(item)
                elif error["code"] != "feedback_conflict":
                    self.record.surprises.append(error)
            if items := again:
                assert time.monotonic() < deadline, f"{path} was never answered"
                time.sleep(0.1)

    def _note_setback(self, item, code):
        self.record.setbacks.append(code)
        # Every other refusal promises that nothing changed, and the audit holds it to that.
        if code in ("no_reply", "outcome_unknown") and not {"decision_id", "unit"} & item.keys():
            self.record.orphans.append(item["problem"])

    def select(self, items):
        decisions = [reply for _, reply in self._until_answered("/select", items)]
        for reply in decisions:
            self.record.decisions[reply["problem"], reply["decision_id"]].append(reply)
        return decisions

    def _note_sent(self, items):
        for item in items:
            self.record.sent[item["problem"], item["decision_id"]].append(outcome_of(item))

    def give_feedback(self, items):
        self._note_sent(items)
        for item, reply in self._until_answered("/feedback", items):
            key = item["problem"], item["decision_id"]
            self.record.feedback[key].append((reply["status"], outcome_of(item)))

    def give_feedback_and_hang_up(self, items):
        self._note_sent(items)
        self._post("/feedback", items)
        self.close()


def outcome_of(fields):
    return fields.get("losses") or fields.get("loss")


def feedback_for(record, decision, rng):
    item = {"problem": decision["problem"], "decision_id": decision["decision_id"]}
    if record.kinds[decision["problem"]] == "hedge":
        return item | {"losses": {arm: rng.random() for arm in ARMS}}
    return item | {"loss": rng.random()}


class Load:
    """Clients at work while the block runs. Each finishes its round before the block ends.

    As `rivals`, one client on each server sends the same ids and units at the same moment.
    """

    def __init__(self, servers, teams=8, rivals=False):
        self.record = Record(servers[0])
        self.rounds = Counter()
        self._stopping = False
        self._clients = []
        for team in range(teams):
            members = servers if rivals else [servers[team % len(servers)]]
            barrier = threading.Barrier(len(members), timeout=_PATIENCE_SECONDS)
            self._clients += [(team, *each, barrier) for each in enumerate(members)]
        self._pool = ThreadPoolExecutor(len(self._clients))

    def __enter__(self):
        self._work = [self._pool.submit(self._play, *each) for each in self._clients]
        return self

    def __exit__(self, *_):
        self._stopping = True
        self._pool.shutdown()
        for each in self._work:
            each.result()

    def advance(self, rounds=3):
        """Wait until every client has finished that many more rounds."""
        goals = {each[:2]: self.rounds[each[:2]] + rounds for each in self._clients}

        def is_there():
            assert not any(each.done() for each in self._work), "a client has failed"
            return all(self.rounds[client] >= goal for client, goal in goals.items())

        eventually(is_there, _PATIENCE_SECONDS)

    def _play(self, team, member, server, barrier):
        shared, own = random.Random(team), random.Random(f"{team}-{member}")
        with closing(Client(server, self.record)) as client:
            try:
                for number in count():
                    barrier.wait()
                    if self._stopping:
                        return
                    self._play_round(client, f"{team}-{number}", shared, own)
                    self.rounds[team, member] += 1
            except threading.BrokenBarrierError:
                assert self._stopping
            finally:
                barrier.abort()

    def _play_round(self, client, name, shared, own):
        size = shared.choice((1, 1, 1, 8))
        decisions = client.select([self._select(f"{name}-{n}", shared) for n in range(size)])
        # Rivals agree on some outcomes and differ on others. Some decisions get none.
        source = random.Random(name) if shared.random() < 0.5 else own
        items = [feedback_for(self.record, each, source) for each in decisions]
        client.give_feedback([item for item in items if own.random() < 0.9])

    def _select(self, name, rng):
        item = {"problem": rng.choice(list(self.record.kinds)), "segment": rng.choice(_SEGMENTS)}
        return item | rng.choice(({"decision_id": name}, {"unit": name}, {}))
