"""The `export` and `import` commands, and all that a round trip through them must keep."""

import pytest

from regretless_client.cli import main
from tests.support.api import Problem, ok


def command(server, *arguments):
    return main([*map(str, arguments), "--url", server.url, "--api-key", server.key])


def exported(server, problem, path):
    assert command(server, "export", problem.name, "-o", path) == 0
    return path


def imported(server, path, problem=None):
    """The problem that the file went into: a new one, unless one is given."""
    problem = problem or Problem(server.http)
    assert command(server, "import", path, "--problem", problem.name) == 0
    return problem


def leaves(value, path=""):
    """Nested JSON as one flat dictionary, which `pytest.approx` can compare."""
    if not isinstance(value, dict | list) or not value:
        return {path: value if value or not isinstance(value, dict | list) else "empty"}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {at: leaf for key, each in items for at, leaf in leaves(each, f"{path}/{key}").items()}


def report_of(problem, segment=None):
    query = {"segment": segment} if segment else {}
    report = ok(problem.http.get(f"{problem.path}/report", params=query))
    del report["problem"], report["warnings"]  # Warnings depend on the moment of asking.
    return leaves(report)


def assert_same_report(one, other, segments=(None,)):
    for segment in segments:
        assert report_of(other, segment) == pytest.approx(report_of(one, segment))


def assert_same_learners(one, other, segments=(None,), within=1e-9):
    for segment in segments:
        first, second = (
            each.get(**{"segment": segment} if segment else {}) for each in (one, other)
        )
        assert second["learned"] == first["learned"]
        assert second["distribution"] == pytest.approx(first["distribution"], abs=within)
        assert second["recommended"] == pytest.approx(first.get("recommended"))
