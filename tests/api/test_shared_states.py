"""An experiment, limits and pooled segments at once, through all that rebuilds a learner."""

import pytest

from tests.support.api import Problem, ok
from tests.support.exports import (
    assert_same_learners,
    assert_same_report,
    exported,
    imported,
    leaves,
)
from tests.support.server import eventually

SEGMENTS = [None, "de", "fr", "unseen"]


def outcome(number, decision):
    arm = "abc".index(decision["arm"])
    metrics = {"cost": 1 + arm + number % 3 / 4} | ({"=tokens": number} if number % 4 else {})
    return {"loss": (number * 7 + arm) % 5, "metrics": metrics}


@pytest.fixture
def played(problem):
    metrics = {"cost": {"at_most": 2}, "=tokens": {}}
    problem.create(["a", "b", "c"], experiment={"share": 0.5}, metrics=metrics)
    for turn, segment in enumerate([None, "de", None, "fr"]):
        problem.play(outcome, 40, step=10, first=40 * turn, segment=segment)
    return problem


@pytest.mark.parametrize("format", ["csv", "jsonl"])
def test_an_export_gives_it_all_back(each_server, played, tmp_path, format):
    ok(played.feedback(played.select(), metrics={"cost": 2}))
    copy = imported(each_server, exported(each_server, played, tmp_path / f"log.{format}"))
    assert copy.log() == played.log()
    assert_same_report(played, copy, SEGMENTS[:3])
    assert_same_learners(played, copy, SEGMENTS)


@pytest.mark.parametrize("format", ["csv", "jsonl"])
def test_a_restored_experiment_stays_concluded(each_server, played, tmp_path, format):
    ok(played.http.post(f"{played.path}/conclude", json={"winner": "c"}))
    path = exported(each_server, played, tmp_path / f"log.{format}")
    copy = imported(each_server, path).get()
    assert (copy["verdict"]["status"], copy["distribution"]["c"]) == ("concluded", 1)


def test_an_experiment_that_has_had_more_arms_than_it_may_hold_is_restored(server, tmp_path):
    source = Problem(server.http).create(list("abcdefghijklmnop"), experiment={})
    source.play(lambda number, _: {"loss": number % 2}, 100, step=100)
    ok(source.patch(remove_arms=list("abcdefghijklmn"), add_arms=list("qrstuvwxyz")))
    copy = imported(server, exported(server, source, tmp_path / "log.csv"))
    assert [each["arm"] for each in copy.log()] == [each["arm"] for each in source.log()]


def test_a_relearn_gives_it_all_back(played):
    def shown():
        described = (played.get(**{"segment": name} if name else {}) for name in SEGMENTS)
        names = ("distribution", "verdict", "lifts", "segments")
        return leaves([[each[name] for name in names] for each in described])

    before = shown()
    ok(played.http.post(f"{played.path}/relearn"))
    eventually(lambda: played.get()["relearned"])
    assert shown() == pytest.approx(before)


def test_a_void_takes_the_metrics_out_too(played):
    cut = played.log()[100]["time"]
    kept = ok(played.http.get(f"{played.path}/report", params={"to": cut}))["metrics"]
    ok(played.http.post(f"{played.path}/relearn", json={"void": {"from": cut}}))
    eventually(lambda: played.get()["relearned"])
    report = ok(played.http.get(f"{played.path}/report"))
    assert leaves(report["metrics"]) == pytest.approx(leaves(kept))
    assert report["verdict"]["decisions"] == 100


def test_the_arms_can_change_under_it(played):
    waiting = played.batch("/select", [{"segment": "de"}] * 30)
    changed = ok(played.patch(add_arms=["d"], remove_arms=["a"]))
    assert (changed["experiment"]["control"], list(changed["lifts"])) == ("b", ["c", "d"])
    played.batch(
        "/feedback", [{"decision_id": at["decision_id"], **outcome(1, at)} for at in waiting]
    )
    assert played.get(segment="fr")["distribution"]["d"] > 0
    ok(played.patch(add_arms=["x", "y"], remove_arms=["b", "c", "d"]))
    assert played.select(segment="de")["probability"] == pytest.approx(0.5)


def test_they_are_no_segments(played):
    listed = ok(played.http.get(f"{played.path}/segments"))["segments"]
    assert [each["segment"] for each in listed] == ["de", "fr"]
    assert played.get()["segments"] == 2
