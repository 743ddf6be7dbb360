"""Short ways to call one problem over HTTP, with nothing between the test and the wire."""

import json
import uuid


def ok(response):
    assert response.is_success, response.text
    return response.json()


def refusal(response, status, code=None):
    """The error's detail, once its shape has been checked."""
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    body = response.json()
    assert body["status"] == status
    assert code in (None, body["code"]), body
    return body["detail"]


class Problem:
    def __init__(self, http, name=None):
        self.http = http
        self.name = name or f"p-{uuid.uuid4().hex[:12]}"
        self.path = f"/problems/{self.name}"

    def put(self, arms=("a", "b"), **settings):
        subject = {} if "parameters" in settings else {"arms": arms}
        return self.http.put(self.path, json=subject | settings)

    def create(self, arms=("a", "b"), **settings):
        ok(self.put(arms, **settings))
        return self

    def patch(self, **changes):
        return self.http.patch(self.path, json=changes)

    def get(self, **parameters):
        return ok(self.http.get(self.path, params=parameters))

    def post(self, path, **fields):
        return self.http.post(path, json={"problem": self.name, **fields})

    def select(self, **fields):
        return ok(self.post("/select", **fields))

    def feedback(self, decision=None, **fields):
        named = {"decision_id": decision["decision_id"]} if decision else {}
        return self.post("/feedback", **named, **fields)

    def batch(self, path, items):
        requests = [{"problem": self.name, **item} for item in items]
        reply = ok(self.http.post(f"{path}/batch", json={"requests": requests}))
        assert reply["failed"] == 0, next(each for each in reply["results"] if "error" in each)
        return reply["results"]

    def play(self, outcome, rounds, step=1, first=0, **fields):
        """`outcome(round, decision)` gives the feedback's fields. Returns the decisions."""
        played = []
        for start in range(first, first + rounds, step):
            numbers = range(start, start + step)
            made = self.batch("/select", [{"decision_id": f"r{n}", **fields} for n in numbers])
            self.batch(
                "/feedback",
                [
                    {"decision_id": decision["decision_id"], **outcome(n, decision)}
                    for n, decision in zip(numbers, made, strict=True)
                ],
            )
            played += made
        return played

    def log(self, **parameters):
        response = self.http.get(f"{self.path}/decisions", params=parameters)
        assert response.is_success, response.text
        return [json.loads(line) for line in response.content.splitlines()]
