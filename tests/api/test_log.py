import csv
import io

import pytest

from tests.support.api import ok, refusal


def as_csv(problem):
    response = problem.http.get(f"{problem.path}/decisions", params={"format": "csv"})
    assert response.headers["content-type"].startswith("text/csv")
    return list(csv.DictReader(io.StringIO(response.text)))


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "'quoted"])
def test_text_stays_text_in_a_spreadsheet(problem, text):
    decision = problem.create([text]).select(decision_id=text, segment=text)
    ok(problem.feedback(decision, loss=-2.5))
    (row,) = as_csv(problem)
    assert [row[column] for column in ("decision_id", "segment", "arm")] == [f"'{text}"] * 3
    assert row["loss"] == "-2.5"
    assert problem.log()[0]["arm"] == text


def test_metadata_is_logged_as_sent(problem):
    metadata = {"trace": 'a,"b"\n\0\u2028', "n": [1.0, 10**25]}
    decision = problem.create().select(metadata=metadata)
    ok(problem.feedback(decision, loss=0.1 + 0.2, metadata={"by": "judge"}))
    (row,) = problem.log()
    assert (row["metadata"], row["events"][0]["metadata"]) == (metadata, {"by": "judge"})
    assert row["loss"] == 0.1 + 0.2
    assert "4 kB" in refusal(problem.post("/select", metadata="x" * 5000), 422)


def test_filters_and_pages_lose_nothing_at_equal_times(problem):
    rounds = [
        {"round_id": f"{day}-{n:04}", "arm": "a", "loss": 1, "segment": "xy"[n % 2],
         "occurred_at": f"2020-01-0{day}T00:00:00Z"}
        for day in (1, 2, 3)
        for n in range(700)
    ]  # fmt: skip
    problem.create().batch("/feedback", rounds)

    def ids(**parameters):
        return [row["decision_id"] for row in problem.log(**parameters)]

    everything = [each["round_id"] for each in rounds]
    second_day = {"from": "2020-01-02T00:00:00Z", "to": "2020-01-03T01:00:00+01:00"}
    assert ids() == everything
    assert ids(**second_day) == everything[700:1400]
    assert ids(**second_day, segment="y", order="newest") == everything[701:1400:2][::-1]
    assert ids(**{"from": "2020-01-02", "to": "2020-01-03T01:00:00 01:00"}) == everything[700:1400]
    assert ids(order="newest", limit=20) == everything[:-21:-1]
    assert len(as_csv(problem)) == 2100


def test_refusals_come_before_the_stream(problem):
    refusal(problem.http.get(f"{problem.path}/decisions"), 404, "unknown_problem")
    problem.create()
    for parameters in ({"format": "xml"}, {"from": "yesterday"}):
        response = problem.http.get(f"{problem.path}/decisions", params=parameters)
        assert next(iter(parameters)) in refusal(response, 422)
