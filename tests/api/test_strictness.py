"""No route ignores what it was sent. The routes come from the application, so new ones count."""

import gzip
import json
import re

import pytest
from fastapi.routing import iter_route_contexts

from regretless.api.app import create_app
from regretless.api.examples import PROBLEM
from tests.api.wire import Wire
from tests.support.api import Problem, ok, refusal
from tests.support.server import eventually

JSON = {"Content-Type": "application/json"}
ASSET = "/assets/dashboard/explorer.js"
TAKE_ANY_QUERY = {"/", "/docs", "/openapi.json", "/healthz", "/readyz", ASSET}


@pytest.fixture(scope="module")
def routes(server):
    """Each route's method, path and example body, with deletions last."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("REGRETLESS_DATABASE_URL", server.database_url)
        patch.setattr("regretless.api.app.configure_logs", lambda level: None)
        contexts = list(iter_route_contexts(create_app().app.routes))
    found = [("GET", ASSET, None)]
    for route in contexts:
        for method in route.methods or ():
            body = (route.openapi_extra or {}).get("requestBody")
            example = body and body["content"]["application/json"]["example"]
            found.append((method, re.sub("{.*}", PROBLEM, route.path), example))
    assert len(found) > 20
    return sorted(found, key=lambda route: route[0] == "DELETE")


@pytest.fixture
def problem(server):
    """The examples' problem, with something learned in two segments."""
    problem = Problem(server.http, PROBLEM)
    server.http.delete(problem.path)
    problem.create(["small", "large"])
    for segment in ("de", "fr"):
        ok(problem.feedback(problem.select(segment=segment), loss=1))
    return problem


@pytest.fixture
def untouched(problem):
    def state():
        return problem.get(segment="de"), problem.log()

    before = state()
    yield problem
    assert state() == before


def learned(problem):
    return [problem.get(segment=segment)["learned"] for segment in ("de", "fr")]


def is_ofrep(path):
    return path.startswith("/ofrep/")


def test_unknown_parameters_are_refused(server, routes, untouched):
    for method, path, body in routes:
        if path not in TAKE_ANY_QUERY and not is_ofrep(path):
            for query in ("dry_run=1", "dry_run"):
                response = server.http.request(method, f"{path}?{query}", json=body)
                assert "dry_run" in refusal(response, 422, "invalid_request"), path


def test_pages_probes_and_flags_take_any_query(server, routes, problem):
    for method, path, body in routes:
        if path in TAKE_ANY_QUERY or is_ofrep(path):
            response = server.http.request(method, f"{path}?flagConfigEtag=1", json=body)
            assert response.status_code == 200, path


def test_repeated_parameters_are_refused(server, untouched):
    parameters = [
        (method, re.sub("{.*}", PROBLEM, path), parameter["name"])
        for path, operations in ok(server.http.get("/openapi.json"))["paths"].items()
        for method, operation in operations.items()
        for parameter in operation.get("parameters", ())
        if parameter["in"] == "query"
    ]
    assert len(parameters) > 10
    for method, path, name in parameters:
        response = server.http.request(method, path, params=[(name, "1"), (name, "2")])
        assert "once" in refusal(response, 422, "invalid_request")


def test_unknown_fields_and_unwanted_bodies_are_refused(server, routes, untouched):
    for method, path, body in routes:
        if not is_ofrep(path):
            content = json.dumps((body or {}) | {"dry_run": True}).encode()
            for framed in (content, iter([content]), content.ljust(100_000)):
                response = server.http.request(method, path, content=framed, headers=JSON)
                assert ("dry_run" if body else "takes none") in refusal(response, 422), path


@pytest.mark.parametrize("blank", ["", "{}", " { }\n"])
@pytest.mark.parametrize("media_type", ["application/json", "application/x-www-form-urlencoded"])
def test_a_blank_body_counts_as_none(server, routes, problem, blank, media_type):
    for method, path, body in routes:
        if body is None or path.endswith(("/reset", "/relearn")):
            headers = {"Content-Type": media_type}
            assert server.http.request(method, path, content=blank, headers=headers).is_success


def test_a_compressed_body_is_refused_as_such(server, routes, untouched):
    for method, path, body in routes:
        if body:
            content = gzip.compress(json.dumps(body).encode())
            headers = JSON | {"Content-Encoding": "gzip"}
            response = server.http.request(method, path, content=content, headers=headers)
            assert "uncompressed" in response.text
            assert response.status_code == (400 if is_ofrep(path) else 415)


def test_only_patch_takes_a_merge_patch(server, problem):
    def send(method, media_type):
        body = json.dumps({"arms": {"small": {"prior": 2}}})
        headers = {"Content-Type": media_type}
        return server.http.request(method, problem.path, content=body, headers=headers)

    refusal(send("PUT", "application/merge-patch+json"), 415)
    refusal(send("PATCH", "application/json-patch+json"), 415)
    for media_type in ("application/merge-patch+json", "Application/JSON ; charset=utf-8"):
        assert ok(send("PATCH", media_type))["arms"]["small"]["prior"] == 2


def test_a_405_lists_every_method(server, routes):
    for _, path, _ in routes:
        methods = {method for method, other, _ in routes if other == path}
        response = server.http.options(path)
        refusal(response, 405, "method_not_allowed")
        allowed = set(response.headers["Allow"].split(", "))
        assert allowed == methods | ({"HEAD"} if "GET" in methods else set())


def test_reset_forgets_one_segment_or_all(server, problem):
    reply = ok(server.http.post(f"{problem.path}/reset", json={"segment": "de"}))
    assert (reply["segment"], reply["learned"], learned(problem)) == ("de", 0, [0, 1])
    ok(server.http.post(f"{problem.path}/reset"))
    assert learned(problem) == [0, 0]


@pytest.mark.parametrize("body", ['{"segment": null}', '{"segment": ""}', "null", '"de"', "[]"])
def test_a_reset_that_names_no_proper_segment_forgets_nothing(server, untouched, body):
    refusal(server.http.post(f"{untouched.path}/reset", content=body, headers=JSON), 422)


def test_a_reset_whose_segment_is_not_json_forgets_nothing(server, untouched):
    refusal(server.http.post(f"{untouched.path}/reset", data={"segment": "de"}), 415)


def test_a_reset_whose_body_never_comes_forgets_nothing(server, untouched):
    with Wire(server.port, server.key) as wire:
        headers = ("Content-Length: 17", "Expect: 100-continue")
        wire.send(wire.head(f"POST {untouched.path}/reset", *headers))
        assert wire.reply() == (100, None)
    eventually(lambda: '/reset",status="408"' in server.http.get("/metrics").text)


def test_an_integer_is_an_id(server):
    problem = Problem(server.http).create(deadline={"seconds": 60, "default": 0, "combine": "sum"})
    assert problem.select(decision_id=1, segment=-7)["decision_id"] == "1"
    assert problem.select(decision_id="1", segment="-7")["assignment"] == "repeated"
    problem.batch("/select", [{"unit": 2**64}])
    for fields in ({"decision_id": 1, "event_id": 0}, {"unit": 2**64, "retry_id": 5}):
        as_text = {name: str(value) for name, value in fields.items()}
        assert ok(problem.feedback(**fields, loss=1))["status"] == "held"
        assert ok(problem.feedback(**as_text, loss=1))["status"] == "duplicate"
    ok(problem.feedback(round_id=3, segment=0, arm="a", loss=1))
    assert problem.get(segment="0")["learned"] == 1
    assert ok(server.http.post(f"{problem.path}/reset", json={"segment": 0}))["segment"] == "0"


@pytest.mark.parametrize("value", [1.0, True, [1], 10**200])
def test_no_other_value_is_an_id(untouched, value):
    for field in ("decision_id", "unit", "segment"):
        assert refusal(untouched.post("/select", **{field: value}), 422).startswith(f"{field}:")
