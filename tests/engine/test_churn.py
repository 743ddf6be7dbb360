"""Arms that come and go for years cost little, and are never mistaken for one another."""

import json
import random
from collections import Counter

import pytest

from regretless.core import limits
from regretless.core.errors import Refusal
from regretless.core.schemas.declarations import Amendment
from regretless.core.times import DAY
from regretless.engine.commands import Amend
from regretless.reports.log import log_chunks
from regretless.reports.report import read_report
from regretless.store.views import Window
from tests.engine.harness import feedback, select


def patch(harness, **changes):
    return harness.call(Amend("p", request=Amendment(**changes)))


def churn(harness, live, rng, day, count):
    removed = rng.sample(live, count)
    added = [f"day-{day}-{number}" for number in range(count)]
    patch(harness, add_arms=added, remove_arms=removed)
    harness.time += DAY
    return [name for name in live if name not in removed] + added


def test_a_decision_and_its_totals_stay_small(harness):
    def cost(decision_id):
        harness.commit(select("p", decision_id=decision_id))
        harness.sql("DELETE FROM totals")
        harness.commit(feedback("p", decision_id=decision_id, loss=1))
        stored = harness.sql(f"SELECT length(choice) FROM decisions WHERE id = '{decision_id}'")
        return stored[0][0], harness.sql("SELECT count(*) FROM totals")[0][0]

    live, rng = [f"first-{number}" for number in range(1_000)], random.Random(0)
    harness.declare("p", live, seed=1)
    fresh_bytes, _ = cost("fresh")
    for day in range(30):
        live = churn(harness, live, rng, day, 100)
    churned_bytes, rows = cost("churned")
    assert churned_bytes < 2 * fresh_bytes
    assert rows == 2


def test_removed_arms_take_no_room_and_are_still_known(harness, monkeypatch):
    monkeypatch.setattr(limits, "SETTINGS_BYTES", 2_000)
    harness.declare("p", {"first": {"value": [1]}, "kept": {}})
    first = harness.call(select("p", decision_id="old", eligible=["first"]))
    live = ["first"]
    for day in range(30):
        added = [f"day-{day}-{number}" for number in range(20)]
        patch(harness, add_arms=added, remove_arms=live)
        live = added
    harness.restart()

    harness.declare("p", ["first", "day-0-0", "kept"])
    assert list(patch(harness, remove_arms=["first"]).arms) == ["kept", *live]
    assert harness.call(select("p", eligible=["first", "kept"]))["arm"] == "kept"
    with pytest.raises(Refusal, match="no arm 'misspelt'"):
        harness.call(select("p", eligible=["first", "misspelt"]))
    again = harness.call(select("p", decision_id="old", eligible=["first"]))
    assert again == first | {"assignment": "repeated"}
    assert harness.call(feedback("p", decision_id="old", loss=1)) == {"status": "applied"}


@pytest.mark.parametrize("settings", [{}, {"feedback": "full"}], ids=["bandit", "full"])
def test_late_feedback_the_log_and_the_report_know_who_was_eligible(harness, settings):
    live, rng = [f"first-{number}" for number in range(40)], random.Random(1)
    harness.declare("p", live, seed=1, **settings)
    offered, made, first_day = {}, [], harness.time
    for day in range(12):
        for number in range(6):
            eligible = [None, live[5:30], rng.sample(live, 3)][number % 3]
            made.append(harness.call(select("p", eligible=eligible, decision_id=f"{day}-{number}")))
            offered[f"{day}-{number}"] = day, eligible or live
        live = churn(harness, live, rng, day, 8)
    harness.restart()
    for decision in made:
        arms = offered[decision["decision_id"]][1]
        outcome = {"losses": dict.fromkeys(arms, 1)} if settings else {"loss": 1}
        reply = harness.call(feedback("p", decision_id=decision["decision_id"], **outcome))
        assert reply == {"status": "applied"}

    log = b"".join(log_chunks(harness, "p", Window(), "jsonl", False, None)).splitlines()
    for record, decision in zip(map(json.loads, log), made, strict=True):
        assert record["arm"] == decision["arm"]
        assert set(record["eligible"]) == set(offered[record["decision_id"]][1])
    for since in (0, 7):
        report = read_report(harness, "p", Window(start=first_day + since * DAY), None)
        rounds = Counter(arm for day, arms in offered.values() if day >= since for arm in arms)
        assert {arm.arm: arm.rounds for arm in report.arms if arm.rounds} == rounds
