"""The client cannot import the service, so it copies its fields and limits. They must agree."""

import re
from dataclasses import fields
from datetime import UTC, datetime, timedelta
from typing import Literal, get_args, get_origin, get_type_hints

import pytest

import regretless_client as sdk
from regretless.core import limits
from regretless_client import _batches, _bodies, _core, _errors, _exchange, _fields
from regretless_client.history import importer, scan
from regretless_client.sim import recorded, scratch
from regretless_client.sim.catalogue import ENVIRONMENTS
from regretless_client.tables import _log, _totals
from tests.support.api import Problem, ok, refusal


@pytest.fixture(scope="module")
def document(server):
    return ok(server.http.get("/openapi.json"))


@pytest.fixture(scope="module")
def properties(document):
    """The fields of each schema, by the schema's name."""
    schemas = document["components"]["schemas"]
    return {name: schema.get("properties", {}) for name, schema in schemas.items()}


def names(*shapes):
    return {name for shape in shapes for name in get_type_hints(shape)}


def keyword(schema, name):
    """A keyword's value in a schema, or in the one of its alternatives that has it."""
    [value] = [each[name] for each in (schema, *schema.get("anyOf", ())) if name in each]
    return value


def literals(hint):
    if get_origin(hint) is Literal:
        return set(get_args(hint))
    return {value for argument in get_args(hint) for value in literals(argument)}


def error_codes(operation):
    """The status of each error code that an operation documents."""
    return {
        code: int(status)
        for status, response in operation["responses"].items()
        for code in re.findall(r"^- `(\w+)`", response["description"], re.MULTILINE)
    }


REQUESTS = {
    "SelectRequest": names(sdk.SelectRequest),
    # The SDK turns `decision` into a problem and an id, and makes up `retry_id` itself.
    "FeedbackRequest": names(sdk.FeedbackRequest, sdk.RoundRequest) - {"decision"} | {"retry_id"},
    "Declaration": names(sdk.ProblemSettings) | {"arms"},
    "Amendment": names(_fields.ProblemChanges),
    "ArmSettings": names(sdk.ArmSettings),
    "VoidSettings": set(_bodies.with_api_names(get_type_hints(sdk.Void))),
    "DeadlineSettings": names(sdk.Deadline),
    "ExperimentSettings": names(sdk.Experiment),
    "OtherMetric": names(sdk.MetricSettings),
}


@pytest.mark.parametrize("schema", REQUESTS)
def test_requests_have_the_services_fields(properties, schema):
    assert REQUESTS[schema] == set(properties[schema])


def test_every_converter_is_for_a_field_that_exists():
    assert set(_bodies._CONVERTERS).difference(*REQUESTS.values()) == {"fallback", "baseline"}


@pytest.mark.parametrize(
    ("shape", "schema"),
    [
        (sdk.Decision, "SelectReply"),
        (sdk.Choice, "Chosen"),
        (sdk.Receipt, "FeedbackReply"),
        (sdk.Segment, "SegmentSummary"),
    ],
)
def test_replies_have_the_services_fields(properties, shape, schema):
    assert {field.name for field in fields(shape)} == set(properties[schema])


def test_a_problems_fields_are_among_the_services(properties):
    assert names(sdk.Problem) - set(properties["ProblemDescription"]) == {"details"}


@pytest.mark.parametrize("route", ["report", "decisions"])
def test_filters_are_the_services_query_parameters(document, route):
    parameters = document["paths"][f"/problems/{{name}}/{route}"]["get"]["parameters"]
    sent = _core._query(dict.fromkeys(names(_fields.LogFilter), "any"))

    assert set(sent) <= {each["name"] for each in parameters if each["in"] == "query"}


@pytest.mark.parametrize(
    ("shape", "schema", "field", "only_in_the_sdk"),
    [
        (sdk.ProblemSettings, "Declaration", "feedback", []),
        (sdk.ProblemSettings, "Declaration", "metric", []),
        (sdk.Deadline, "DeadlineSettings", "combine", []),
        (sdk.Decision, "SelectReply", "assignment", ["fallback"]),
        (sdk.Receipt, "FeedbackReply", "status", ["skipped"]),
    ],
)
def test_named_values_are_the_services(properties, shape, schema, field, only_in_the_sdk):
    documented = keyword(properties[schema][field], "enum")

    assert literals(get_type_hints(shape)[field]) == {*documented, *only_in_the_sdk}


def test_the_simulator_asks_only_for_feedback_that_the_service_takes(properties):
    asked = {name for world in ENVIRONMENTS.values() for name in world.feedbacks}

    assert asked <= set(keyword(properties["Declaration"]["feedback"], "enum"))


@pytest.mark.parametrize("schema", ["SelectBatch", "FeedbackBatch"])
def test_batches_are_split_at_the_services_limits(properties, schema):
    assert importer._BATCH_ROWS <= _batches.MAX_ITEMS == properties[schema]["requests"]["maxItems"]
    assert _batches.MAX_BYTES <= limits.BODY_BYTES  # OpenAPI has no word for a body's size.


@pytest.mark.parametrize(
    ("copy", "field", "limit"),
    [
        (scan._ANY_RANGE[0], "loss", "minimum"),
        (scan._ANY_RANGE[1], "loss", "maximum"),
        (scan._LONGEST_NAME, "arm", "maxLength"),
        (scan._LONGEST_NAME, "segment", "maxLength"),
        (scan._LONGEST_ID, "round_id", "maxLength"),
        (_log._SMALLEST_PROBABILITY, "probability", "minimum"),
        (_totals._MOST_TRIALS, "count", "maximum"),
        (recorded.LARGEST_LOSS, "loss", "maximum"),
    ],
)
def test_files_are_checked_against_the_services_limits(properties, copy, field, limit):
    assert copy == keyword(properties["FeedbackRequest"][field], limit)


def test_files_are_checked_against_limits_that_the_document_lacks():
    assert (scan._MOST_ARMS, scan._MOST_CONTEXT_NAMES) == (limits.ARMS, limits.CONTEXT_NAMES)


def test_files_are_checked_for_the_characters_that_the_service_refuses(properties):
    printable = re.compile(keyword(properties["FeedbackRequest"]["arm"], "pattern"))

    for character in map(chr, range(0x3000)):
        assert bool(scan._CONTROL_CHARACTER.search(character)) != bool(
            printable.fullmatch(character)
        )


def test_files_are_checked_for_times_that_the_service_takes(server):
    """The document cannot state these limits, so the service is asked."""
    problem = Problem(server.http).create()
    now = datetime.now(UTC)

    def record(moment):
        return problem.feedback(
            round_id=sdk.new_id(), arm="a", loss=1, occurred_at=moment.isoformat()
        )

    ok(record(scan._EARLIEST))
    ok(record(now + scan.CLOCK_SKEW))
    refusal(record(now + scan.CLOCK_SKEW + timedelta(hours=1)), 422)


def test_the_simulators_problem_names_fit(properties):
    longest = scratch.LONGEST_STEM + len(".9999")

    assert longest <= properties["SelectRequest"]["problem"]["maxLength"]


def test_every_refusal_of_a_select_is_raised_or_falls_back_on_purpose(document):
    documented = set(error_codes(document["paths"]["/select"]["post"]))

    # The first is the SDK's own, and the second is for a path that has no route.
    assert _errors._CALLERS_MISTAKES - documented == {"client_closed", "not_found"}
    assert documented - _errors._CALLERS_MISTAKES == {
        "newer_release",
        "no_eligible_arms",
        "outcome_unknown",
        "overloaded",
        "shares_infeasible",
        "state_damaged",
        "too_many_segments",
        "unavailable",
        "unsupported_media_type",
        "upload_timeout",
    }


def test_each_documented_error_has_its_exception(document):
    operations = [each for path in document["paths"].values() for each in path.values()]
    errors = {
        (status, code): _errors.error_for(status, code, "")
        for operation in operations
        for code, status in error_codes(operation).items()
    }

    assert {status: type(error) for (status, _), error in errors.items()} == {
        401: sdk.AccessError,
        403: sdk.AccessError,
        404: sdk.NotFoundError,
        408: sdk.UnavailableError,
        409: sdk.ConflictError,
        413: sdk.InvalidRequestError,
        415: sdk.InvalidRequestError,
        422: sdk.InvalidRequestError,
        503: sdk.UnavailableError,
    }
    # A reset or a delete is sent again after any 503 but this one.
    assert {
        code
        for (status, code), error in errors.items()
        if status == 503 and not _exchange._changed_nothing(error)
    } == {"outcome_unknown"}
