import csv
import hashlib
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


def test_a_record_lists_the_arms_that_were_eligible_at_the_time(problem):
    problem.create(["a", "b", "c"]).select()
    ok(problem.patch(arms={"a": {"paused": True}}, add_arms=["d"], remove_arms=["c"]))
    problem.select()
    shown = problem.select(eligible=["a", "d"], include_distribution=True)["distribution"]
    log = problem.log()
    assert [each["eligible"] for each in log] == [["a", "b", "c"], ["b", "d"], ["d"]]
    assert [each.get("distribution") for each in log] == [None, None, {"d": shown["d"]}]


def test_a_total_is_one_record_and_counts_in_full(problem):
    problem.create(metric="reward", deadline="never")
    totals = [("a", 1, 50), ("a", 0, 950), ("b", 1, 2 * 10**8), ("b", 0, 8 * 10**8)]
    problem.batch(
        "/feedback",
        [{"round_id": f"{a}{r}", "arm": a, "reward": r, "count": n} for a, r, n in totals],
    )
    report = ok(problem.http.get(f"{problem.path}/report"))
    assert [int(row["count"]) for row in as_csv(problem)] == [count for *_, count in totals]
    assert report["counts"]["learned"] == problem.get()["learned"] == 10**9 + 1000
    assert [arm["plain_mean"] for arm in report["arms"]] == [0.05, 0.2]
    assert problem.get()["distribution"]["b"] > 0.9


def version(text):
    return f"v{hashlib.sha256(text.encode()).hexdigest()[:8]}"


def test_a_retry_gets_the_value_that_the_log_names(problem):
    values = [None, {"size": 1}, "two", {"size": 1}, "four"]
    problem.create(["a", "other"])
    for number, value in enumerate(values):
        ok(problem.patch(arms={"a": {"value": value}}))
        problem.select(decision_id=number, eligible=["a"])
    for change in ({}, {"remove_arms": ["a"]}):
        ok(problem.patch(**change))
        assert [problem.select(decision_id=n, eligible=["a"])["value"] for n in range(5)] == values
    one, two, four = map(version, ['{"size":1}', '"two"', '"four"'])
    assert [each["value_version"] for each in problem.log()] == [None, one, two, one, four]


def test_each_choice_has_its_own_version(problem):
    first = problem.create({"a": {"value": 1}, "b": {"value": 2}, "c": {}}, choose=2).select(
        decision_id="d", eligible=["a", "b"]
    )
    ok(problem.patch(arms={"a": {"value": 3}, "b": {"value": 4}}))
    assert problem.select(decision_id="d", eligible=["a", "b"]) == first | {
        "assignment": "repeated"
    }
    logged = {each["arm"]: each["value_version"] for each in problem.log()[0]["choices"]}
    assert logged == {"a": version("1"), "b": version("2")}


def test_a_unit_follows_a_change_of_value(problem):
    problem.create({"a": {"value": 1}}).select(unit="u")
    ok(problem.patch(arms={"a": {"value": 2}}))
    assert problem.select(unit="u")["value"] == 2
    assert [each["value_version"] for each in problem.log()] == [version("1")]
