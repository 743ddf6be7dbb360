"""Schemathesis against the OpenAPI document: no 500, and every reply as documented."""

import pytest
import requests
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from tests.faults.scale import COUNTS, scaled
from tests.support.api import Problem, ok

CHECKS = [
    not_a_server_error,
    status_code_conformance,
    content_type_conformance,
    response_schema_conformance,
]


def aim(case, name):
    """A generated name would stop nearly every request at 404."""
    case.path_parameters = dict.fromkeys(case.path_parameters or (), name)
    if isinstance(case.body, dict):
        items = case.body.get("requests")
        for item in items if isinstance(items, list) else [case.body]:
            if isinstance(item, dict) and "problem" in item:
                item["problem"] = name


def fuzz(server, session, operation):
    problem = Problem(server.http)

    @settings(
        max_examples=scaled(4, 30), phases=[Phase.generate], suppress_health_check=list(HealthCheck)
    )
    @given(
        st.one_of(operation.as_strategy(generation_mode=mode) for mode in GenerationMode),
        st.sampled_from([True, True, True, False]),
    )
    def check(case, is_aimed):
        if is_aimed:
            server.http.delete(problem.path)
            if case.method != "PUT":
                problem.create()
            aim(case, problem.name)
        case.call_and_validate(server.url, session, {"X-API-Key": server.key}, checks=CHECKS)
        COUNTS["generated requests"] += 1

    check()


@pytest.mark.parametrize("database", scaled(["postgresql"], ["sqlite", "postgresql"]))
def test_generated_requests_get_documented_replies(request, database):
    server = request.getfixturevalue(f"{database}_fleet")[1]
    schema = schemathesis.openapi.from_dict(ok(server.http.get("/openapi.json")))
    operations = [result.ok() for result in schema.get_all_operations()]
    assert len(operations) > 10
    with requests.Session() as session:
        session.trust_env = False
        for operation in operations:
            fuzz(server, session, operation)
