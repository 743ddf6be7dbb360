import pytest
from openfeature import api
from openfeature.contrib.provider.ofrep import OFREPProvider
from openfeature.evaluation_context import EvaluationContext

from tests.support.api import Problem, ok
from tests.support.server import Server

FLAGS = "/ofrep/v1/evaluate/flags"


@pytest.fixture
def flags(each_server):
    headers = {"Authorization": f"Bearer {each_server.key}"}
    api.set_provider(OFREPProvider(each_server.url, headers_factory=lambda: headers))
    yield api.get_client()
    api.shutdown()


@pytest.mark.parametrize(
    ("kind", "default", "values"),
    [
        ("string", "default", {"a": None, "b": "large"}),
        ("integer", -1, {"a": 1, "b": 2}),
        ("float", -1.0, {"a": 0.5, "b": 1}),
        ("boolean", None, {"a": False, "b": True}),
        ("object", {}, {"a": {"depth": 1}, "b": {"depth": [2]}}),
    ],
)
def test_the_real_provider_gets_values_and_feedback_follows(problem, flags, kind, default, values):
    problem.create({arm: {"value": value} for arm, value in values.items()})
    evaluate = getattr(flags, f"get_{kind}_details")
    seen = set()
    for user in range(30):
        context = EvaluationContext(f"user-{user}", {"segment": "eu", "ignored": {"x": 1}})
        details = evaluate(problem.name, default, context)
        assert (details.error_code, details.reason) == (None, "SPLIT")
        value = values[details.variant]
        assert details.value == (details.variant if value is None else value)
        assert evaluate(problem.name, default, context).flag_metadata == details.flag_metadata
        ok(problem.feedback(details.flag_metadata, loss=1))
        seen.add(details.variant)
    assert seen == {"a", "b"}
    assert problem.get(segment="eu")["learned"] == 30


def test_the_real_provider_understands_the_errors(problem, flags):
    user = EvaluationContext("user")
    assert flags.get_string_details(problem.name, "x", user).error_code == "FLAG_NOT_FOUND"
    problem.create()
    assert flags.get_string_details(problem.name, "x").error_code == "TARGETING_KEY_MISSING"
    odd = EvaluationContext("user", {"segment": 7})
    assert flags.get_string_details(problem.name, "x", odd).error_code == "INVALID_CONTEXT"


def test_other_errors_have_the_protocols_shape(problem):
    path = f"{FLAGS}/{problem.create(feedback='duel').name}"
    broken = problem.http.post(path, content="{", headers={"content-type": "application/json"})
    duel = problem.http.post(path, json={"context": {"targetingKey": "u"}})
    for response, code in ((broken, "PARSE_ERROR"), (duel, "GENERAL")):
        assert response.status_code == 400
        assert (response.json()["key"], response.json()["errorCode"]) == (problem.name, code)


def test_attributes_are_a_contextual_problems_context(problem):
    context = {"targetingKey": "u", "plan": "paid", "age": 31, "tags": ["x"]}
    ok(
        problem.http.post(
            f"{FLAGS}/{problem.create(algorithm='contextual').name}", json={"context": context}
        )
    )
    assert problem.log()[0]["context"] == {"plan": "paid", "age": 31}


def test_bulk_evaluation_decides_nothing_and_honours_its_etag(tmp_path):
    with Server(tmp_path) as server:
        problem = Problem(server.http).create({"rare": {}, "leader": {"prior": 9}})
        body = {"context": {"targetingKey": "u"}}
        first = server.http.post(FLAGS, json=body)
        assert [flag["variant"] for flag in ok(first)["flags"]] == ["leader"]
        assert problem.log() == []
        cached = {"If-None-Match": first.headers["etag"]}
        assert server.http.post(FLAGS, json=body, headers=cached).status_code == 304

        decision = problem.select(unit="u", eligible=["rare"])
        (flag,) = ok(server.http.post(FLAGS, json=body, headers=cached))["flags"]
        assert (flag["value"], flag["metadata"]["decision_id"]) == ("rare", decision["decision_id"])
