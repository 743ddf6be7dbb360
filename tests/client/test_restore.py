"""Importing the service's own export, beyond the round trip that every kind promises."""

import csv
import json
from datetime import UTC, datetime, timedelta

import pytest

from regretless_client.history import restore_target
from regretless_client.tables import read
from tests.support.api import Problem, ok
from tests.support.exports import (
    assert_same_learners,
    assert_same_report,
    command,
    exported,
    imported,
)
from tests.support.jobs import ARM_JOBS, JOBS, POINT_JOBS, outcome_fields
from tests.support.server import eventually


def by_arm(number, decision):
    return {"loss": number % 3 / 7 + (decision["arm"] == "a")}


@pytest.fixture
def source(server):
    return Problem(server.http)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "log.csv"


def played(problem, job, rounds=40):
    problem.create(**JOBS[job]).play(lambda *each: outcome_fields(JOBS[job], *each), rounds, 10)
    return problem


def rows_of(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def save(path, rows, encoding="utf-8", **dialect):
    with path.open("w", newline="", encoding=encoding) as file:
        writer = csv.DictWriter(file, rows[0], **dialect)
        writer.writeheader()
        writer.writerows(rows)


def refused(server, capsys, path, problem, *options):
    assert command(server, "import", path, "--problem", problem.name, *options) == 1
    return capsys.readouterr().err


def test_it_survives_a_spreadsheet_that_sorts_and_rounds_it(server, source, path, capsys):
    source.create(["a", "=b"], algorithm="exp3", range=[0, 2]).play(by_arm, 60, 10)
    rows = sorted(rows_of(exported(server, source, path)), key=lambda row: row["arm"])[::-1]
    for row in rows:
        row |= {
            name: f"{float(row[name]):.9g}".replace(".", ",") for name in ("loss", "probability")
        }
        row["my remark"] = "checked"
    save(path, rows, "utf-8-sig", delimiter=";")

    copy = imported(server, path)

    assert "not used: 'my remark'" in capsys.readouterr().out
    assert_same_report(source, copy)
    assert_same_learners(source, copy, within=1e-6)
    imported(server, path, source)
    assert "0 rounds; 60 were already there" in capsys.readouterr().out


def test_a_corrected_outcome_wins_over_the_events(server, source, path):
    ok(source.feedback(source.create().select(), loss=900, metadata="typo"))
    save(path, [row | {"loss": 9} for row in rows_of(exported(server, source, path))])
    assert [each["loss"] for each in imported(server, path).log()] == [9]


def test_null_arms_and_clipped_outcomes_stay_as_they_were_sent(server, source, path):
    deadline = {"seconds": 1, "default": 0.5}
    source.create(["a", "b", "c"], choose=3, range=[0, 1], clip=True, deadline=deadline)
    ok(source.feedback(source.select(), losses={"a": 7, "b": None}))
    eventually(lambda: source.log()[0]["status"] != "held")
    assert imported(server, exported(server, source, path)).log() == source.log()


def test_a_later_export_brings_the_outcomes_that_were_awaited(server, source, path, capsys):
    made = source.create().batch("/select", [{}] * 3)
    copy = imported(server, exported(server, source, path))
    source.batch("/feedback", [{"decision_id": each["decision_id"], "loss": 1} for each in made])
    ok(copy.feedback(made[0], loss=0))

    imported(server, exported(server, source, path), copy)

    assert "another outcome here, which they keep: 1" in capsys.readouterr().out
    assert [each["loss"] for each in copy.log()] == [0, 1, 1]
    assert ok(copy.http.get(f"{copy.path}/report"))["counts"]["decisions"] == 3


def test_a_waiting_decision_is_settled_at_its_deadline_and_can_be_retried(server, source, path):
    source.create(deadline={"seconds": 1, "default": 4}).select(decision_id="d", eligible=["b"])
    copy = imported(server, exported(server, source, path))
    assert copy.select(decision_id="d", eligible=["b"])["assignment"] == "repeated"
    eventually(lambda: copy.get()["learned"])
    assert [(each["status"], each["loss"]) for each in copy.log()] == [("defaulted", 4)]


def test_an_older_record_does_not_take_a_unit_over(server, source, path):
    source.create().select(unit="u")
    exported(server, source, path)
    copy = Problem(server.http).create()
    current = copy.select(unit="u")
    assert imported(server, path, copy).select(unit="u")["decision_id"] == current["decision_id"]


def test_a_name_that_was_added_again_stays_two_arms(server, source, path):
    source.create(["a", "b", "c"]).play(by_arm, 30, 10)
    ok(source.patch(remove_arms=["a"]))
    ok(source.patch(add_arms=["a"]))
    source.play(by_arm, 30, 10, first=30)
    copy = imported(server, exported(server, source, path))
    assert copy.log() == source.log()
    assert_same_report(source, copy)


def test_more_arms_than_a_problem_can_hold_at_once(server, source, path, monkeypatch):
    monkeypatch.setattr(restore_target, "_MOST_ARMS", 4)
    source.create(["a", "0"])
    for day in range(6):
        source.play(by_arm, 10, 10, first=10 * day)
        ok(source.patch(add_arms=[str(day + 1)], remove_arms=[str(day)]))
    copy = imported(server, exported(server, source, path))
    assert list(copy.get()["arms"]) == ["a", "6"]
    assert [each["arm"] for each in copy.log()] == [each["arm"] for each in source.log()]


def test_settings_longer_than_a_usual_cell(server, source, path):
    source.create({f"arm {n}": {"value": "x" * 200} for n in range(1000)}).play(by_arm, 10, 10)
    assert imported(server, exported(server, source, path)).get()["arms"] == source.get()["arms"]


@pytest.mark.parametrize("job", [name for name in ARM_JOBS if name.startswith("auto")])
def test_without_its_settings_the_records_show_the_kind(server, source, path, job):
    played(source, job)
    path.write_bytes(source.http.get(f"{source.path}/decisions").content)
    copy = imported(server, path)
    shown = [(each.get()["feedback"], each.get()["choose"]) for each in (source, copy)]
    assert shown[0] == shown[1]
    assert copy.log() == source.log()


@pytest.mark.parametrize("job", POINT_JOBS)
def test_without_its_ranges_a_log_needs_its_problem(server, source, path, job, capsys):
    played(source, job)
    path.write_bytes(source.http.get(f"{source.path}/decisions?format=csv").content)
    other = Problem(server.http).create(parameters={"other": {"low": 0, "high": 1}})
    for target, cause in ((Problem(server.http), "Declare"), (other, "no parameter in common")):
        assert command(server, "import", path, "--problem", target.name) != 0
        assert cause in capsys.readouterr().err
    assert imported(server, path, Problem(server.http).create(**JOBS[job])).log() == source.log()


def test_a_graph_is_known_even_without_the_fields_that_its_first_release_lacked(
    server, source, path
):
    fields = ("decision_id", "time", "segment", "unit", "arm", "probability", "status", "losses")
    log = [{field: each[field] for field in fields} for each in played(source, "auto-graph").log()]
    path.write_text("\n".join(map(json.dumps, log)))
    copy = imported(server, path).get()
    assert (copy["kind"], copy["arms"]["d"]["reveals"]) == ("graph", ["a", "b", "c"])
    assert max(copy["distribution"], key=copy["distribution"].get) == "a"


def test_a_log_can_teach_another_algorithm_unless_that_needs_its_own_notes(
    server, source, path, capsys
):
    exported(server, played(source, "auto-bandit"), path)
    assert imported(server, path, Problem(server.http).create(**JOBS["exp3-bandit"])).log()
    linear = Problem(server.http).create(**JOBS["linear-bandit"])
    assert "decisions that its algorithm made" in refused(server, capsys, path, linear)
    assert linear.log() == []


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"feedback": "full"}, "feedback was bandit"),
        ({"metric": "reward", "deadline": "never"}, "metric"),
        ({"choose": 2}, "choose"),
        ({"range": [0, 0.5]}, "outside the problem's range"),
        ({"arms": ["a"]}, "--add-arms"),
    ],
)
def test_a_problem_that_does_not_fit_is_refused_before_anything_is_sent(
    server, source, path, capsys, settings, cause
):
    source.create().play(by_arm, 20, 10)
    other = Problem(server.http).create(**settings)
    assert cause in refused(server, capsys, exported(server, source, path), other)
    assert other.log() == []


@pytest.mark.parametrize(
    "change",
    [
        {"time": "soon"},
        {"time": "2999-01-01T00:00:00Z"},
        {"status": "done"},
        {"loss": ""},
        {"loss": "x"},
        {"eligible": "[1"},
        {"eligible": "7"},
        {"decision_id": "r0"},
    ],
)
def test_a_spoilt_record_is_refused_by_its_line(server, source, path, capsys, change):
    source.create().play(by_arm, 3)
    *rows, last = rows_of(exported(server, source, path))
    save(path, [*rows, last | change])
    copy = Problem(server.http)
    assert "line 4" in refused(server, capsys, path, copy)
    assert copy.http.get(copy.path).status_code == 404


def test_an_export_that_was_cut_off_is_refused(server, source, tmp_path, capsys):
    source.create().play(by_arm, 3)
    path = exported(server, source, tmp_path / "log.jsonl")
    path.write_bytes(path.read_bytes()[:-20])
    assert "line 3" in refused(server, capsys, path, Problem(server.http))


def test_what_retention_has_deleted_is_not_counted_again(server, source, path, capsys):
    source.create().play(by_arm, 10, 10)
    old = (datetime.now(UTC) - timedelta(days=9)).isoformat()
    save(path, [row | {"time": old} for row in rows_of(exported(server, source, path))])
    copy = imported(server, path, Problem(server.http).create(retention_days=1))
    assert copy.get()["learned"] == 10

    imported(server, path, copy)

    assert "left out: 10" in capsys.readouterr().out
    assert ok(copy.http.get(f"{copy.path}/report"))["counts"]["decisions"] == 10


def test_with_its_ids_dropped_it_is_a_log_like_any_other(server, source, path):
    source.create().play(by_arm, 10, 10)
    exported(server, source, path)
    copy = Problem(server.http)
    assert command(server, "import", path, "--problem", copy.name, "--id-column", "") == 0
    assert [each["imported"] for each in copy.log()] == [True] * 10


def test_other_commands_see_only_the_final_outcomes(server, source, tmp_path):
    source.create(["a", "b", "c"]).play(by_arm, 2, eligible=["b"])
    source.select()
    decisions = read(exported(server, source, tmp_path / "log.jsonl")).decisions()
    seen = [(each.arm, each.probability, each.eligible) for each in decisions]
    assert seen == [("b", 1, ("b",))] * 2


def test_the_sdk_copies_a_log(connect, server, source):
    source.create().play(by_arm, 10, 10)
    client, copy = connect(server.url, server.key), Problem(server.http).create()
    lines = b"".join(client.export(source.name, settings=True)).splitlines()
    for status in ("applied", "duplicate"):
        receipts = client.restore_batch(copy.name, map(json.loads, lines))
        assert [each.status for each in receipts] == [status] * 10
    assert_same_learners(source, copy)


RECORD = {
    "decision_id": "d",
    "time": "2024-01-01",
    "status": "applied",
    "arm": "a",
    "probability": 0.5,
}
PAIR = [{"arm": "a", "probability": 0.5}] * 2
NOTE = {"algorithm": "auto", "numbers": [1], "by_arm": [1e-300, 0]}


@pytest.mark.parametrize(
    ("job", "fields", "code"),
    [
        ("auto-bandit", {}, "wrong_outcome"),
        ("auto-bandit", {"loss": 1, "arm": None}, "invalid_request"),
        ("auto-bandit", {"loss": 1, "count": 2}, "invalid_request"),
        ("auto-bandit", {"loss": 1, "eligible": ["b"]}, "invalid_request"),
        ("auto-bandit", {"loss": 1, "context": {"x": 1}}, "unexpected_context"),
        ("auto-bandit", {"status": "pending", "probability": None}, "invalid_request"),
        ("exp3-bandit", {"loss": 2}, "out_of_range"),
        ("auto-duel", {"winner": "a"}, "invalid_request"),
        ("auto-slate", {"losses": {"a": 1}, "choices": PAIR}, "invalid_request"),
        ("auto-switching", {"loss": 1, "probability": None}, "history_unsupported"),
        (
            "auto-graph",
            {"losses": {"a": 1}, "eligible": ["a", "b"], "note": NOTE},
            "history_unsupported",
        ),
        (
            "linear-bandit",
            {"loss": 1, "note": {"algorithm": "linear", "numbers": [1]}},
            "history_unsupported",
        ),
    ],
)
def test_the_service_refuses_a_record_that_it_could_not_have_logged(source, job, fields, code):
    requests = [{"problem": source.create(**JOBS[job]).name, **RECORD, **fields}]
    reply = ok(source.http.post("/restore/batch", json={"requests": requests}))
    assert (reply["results"][0]["error"]["code"], source.log()) == (code, [])
