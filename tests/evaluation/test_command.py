"""`regretless-client evaluate`, as a user runs it."""

import json
import time
from xml.etree import ElementTree

import numpy as np
import pytest

from regretless_client import Client
from regretless_client.cli import main
from regretless_client.evaluation.command import UNSUPPORTED
from regretless_client.sim import throwaway
from regretless_client.sim.failure import SimulationError


@pytest.fixture
def client(server):
    with Client(server.url, server.key) as client:
        yield client


@pytest.fixture
def evaluate(server, capsys):
    def run(*arguments, status=0):
        access = ["--url", server.url, "--api-key", server.key, "--on-service", "--json", "-"]
        assert main(["evaluate", *access, *map(str, arguments)]) == status
        output = capsys.readouterr()
        result = json.loads(output.out or "{}")
        found = [*result.get("policies", ()), *result.get("arms", ())]
        result["by_label"] = {
            ", ".join(filter(None, [each["name"], each["start"]])): each for each in found
        }
        return result | {"text": " ".join(output.err.split())}

    return run


@pytest.fixture
def write(tmp_path):
    def write(header, rows):
        path = tmp_path / "file.csv"
        path.write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]) + "\n")
        return path

    return write


def ab_test(rows=300, share=0.5, names=("old", "new")):
    rng = np.random.default_rng(0)
    arms = (rng.random(rows) < share).astype(int)
    return [(names[arm], int(rng.random() < 0.2 + 0.5 * arm)) for arm in arms]


def mean(result, label):
    return result["by_label"][label]["mean"]["value"]


def test_a_log_gives_arms_and_learners_and_leaves_no_problem_behind(evaluate, write, client):
    rows, before = ab_test(), client.list_problems()
    result = evaluate(write("variant,click", rows), "--seeds", 2)
    assert mean(result, "new") == pytest.approx(
        np.mean([click for arm, click in rows if arm == "new"])
    )
    assert mean(result, "logged policy") == pytest.approx(np.mean([click for _, click in rows]))
    assert mean(result, "even split") < mean(result, "auto, fresh") < mean(result, "new")
    assert [each["rows"] for each in result["policies"]] == [300, 300, 150, 300, 150, 300]
    assert "Clearly better than the logged policy: 'auto, fresh'" in result["text"]
    assert client.list_problems() == before


def test_a_log_that_cannot_answer_says_why_and_has_its_own_status(evaluate, write, tmp_path):
    path = write("variant,click", ab_test(share=0.9))
    result = evaluate(path, "--plot", tmp_path / "plot.png", status=UNSUPPORTED)
    assert (result["refusal"]["code"], result["arms"]) == ("no_probabilities", [])
    assert "--randomised" in result["text"]
    assert len(evaluate(path, "--randomised", "--no-learners")["arms"]) == 2


def test_part_of_a_file_can_be_evaluated(evaluate, write):
    rows = [
        (*row, f"2024-03-{1 + number // 100:02}", "xy"[number % 2])
        for number, row in enumerate(ab_test(400))
    ]
    part = ["--from", "2024-03-02", "--to", "2024-03-04", "--segment", "x", "--no-learners"]
    assert evaluate(write("arm,click,date,segment", rows), *part)["rows"] == 100
    assert "need a time" in evaluate(write("arm,click", ab_test()), *part, status=1)["text"]
    none = evaluate(write("arm,click", ab_test()), "--segment", "x", status=UNSUPPORTED)
    assert "--segment asks for" in none["refusal"]["detail"]


def test_a_table_is_exact_and_no_learner_sees_ahead(evaluate, write):
    result = evaluate(write("a,b", [(1, 3), (5, 2), (9, 1), (4, 0)]), "-a", "ftl")
    assert result["exact"]
    means = [mean(result, each) for each in ("a", "b", "even split", "ftl")]
    # The leader is a tie, then a, then b twice.
    assert means == pytest.approx([19 / 4, 6 / 4, 25 / 8, (2 + 5 + 1 + 0) / 4])


def test_forecasts_are_picked_or_blended(evaluate, write):
    path = write(
        "actual,low,high", [(sales, sales - 1, sales + 2) for sales in [17, 40, 23, 31] * 25]
    )
    picked, blended = evaluate(path), evaluate(path, "--blend")
    assert [mean(picked, each) for each in ("low", "high", "even split")] == [1, 2, 1.5]
    assert [mean(blended, each) for each in ("low", "high", "even split")] == [1, 4, 0.25]
    assert mean(blended, "auto") < 1 < mean(picked, "auto")


def test_totals_compare_arms_only_on_the_users_word(evaluate, write):
    path = write("advert,impressions,clicks", [("a", 12_000, 130), ("b", 400, 0)])
    result = evaluate(path, status=UNSUPPORTED)
    assert result["refusal"]["code"] == "totals_only"
    assert result["by_label"]["b"]["mean"]["interval"] == pytest.approx([0, 0.0092], abs=3e-4)
    trusted = evaluate(path, "--randomised", "--no-learners")
    assert mean(trusted, "a") == pytest.approx(130 / 12_000) == mean(result, "a")
    assert mean(trusted, "even split") == pytest.approx(130 / 24_000)


def test_a_live_log_agrees_with_the_problems_report(evaluate, client):
    client.put_problem("live", ["a", "b", "c"], seed=1)
    rng = np.random.default_rng(0)
    for batch in range(10):
        offers = [["a", "b"] if rng.random() < 0.5 else None for _ in range(40)]
        decisions = client.select_batch(
            {"problem": "live", "decision_id": f"{batch}-{number}", "eligible": each}
            for number, each in enumerate(offers)
        )
        client.feedback_batch({"decision": each, "loss": rng.random()} for each in decisions)
    client.select("live")
    result, report = evaluate("live", "-a", "auto", "--seeds", 2), client.report("live")
    assert result["rows"] == 400
    assert mean(result, "logged policy") == pytest.approx(report["outcome"])
    assert mean(result, "auto, taught") == pytest.approx(0.5, abs=0.1)
    assert result["notes"][-1]["code"] == "not_always_eligible"
    for arm in report["arms"]:
        assert mean(result, arm["arm"]) == pytest.approx(arm["mean"])


def test_an_export_gives_what_its_problem_does_and_contexts_reach_the_learner(
    evaluate, client, tmp_path
):
    client.put_problem("likes", ["a", "b"], algorithm="contextual", seed=1)
    likes = np.random.default_rng(0).choice(["a", "b"], 200).tolist()
    decisions = client.select_batch(
        {"problem": "likes", "decision_id": number, "context": {"likes": each}}
        for number, each in enumerate(likes)
    )
    client.feedback_batch(
        {"decision": each, "loss": each.arm != liked}
        for each, liked in zip(decisions, likes, strict=True)
    )
    live = evaluate("likes", "--seeds", 2)
    assert mean(live, "contextual, taught") < 0.25 < mean(live, "auto, taught")
    for name in ("csv", "jsonl"):
        path = tmp_path / f"log.{name}"
        path.write_bytes(b"".join(client.export("likes", name)))
        assert evaluate(path, "--no-learners")["arms"] == live["arms"]


def void(client, problem, which):
    client.relearn_problem(problem, void=which)
    while client.get_problem(problem).relearning:
        time.sleep(0.02)


@pytest.mark.parametrize("arm", [{}, {"arm": "new"}], ids=["period", "arm"])
def test_void_decisions_are_neither_missing_outcomes_nor_zeros(evaluate, client, arm):
    name, rows = f"void-{len(arm)}", ab_test(1200)
    client.put_problem(name, ["old", "new"])
    client.record_batch(
        {
            "problem": name,
            "arm": played,
            "loss": loss,
            "probability": 0.5,
            "occurred_at": f"2024-03-{1 + number // 200:02}T00:00:00Z",
        }
        for number, (played, loss) in enumerate(rows)
    )
    void(client, name, {"from": "2024-03-02", "to": "2024-03-03", **arm})
    kept = [loss for played, loss in rows[:200] + rows[400:] if played == "new"]
    for options in ([], ["--empty-outcome", "zero"]):
        result = evaluate(name, "--no-learners", *options)
        assert mean(result, "new") == pytest.approx(np.mean(kept))
        assert [note["code"] for note in result["notes"]] == ["void_left_out"]


def test_a_blends_void_rounds_are_not_scored(evaluate, client):
    client.put_problem("void-mix", ["a", "b"], feedback="blend")
    for day, actual in (("2024-03-01", 0), ("2024-03-02", 10)):
        forecasts = {"predictions": {"a": 7, "b": 14}, "actual": actual}
        client.record_batch([{"problem": "void-mix", "occurred_at": day, **forecasts}] * 2)
    void(client, "void-mix", {"to": "2024-03-02"})
    result = evaluate("void-mix", "-a", "auto")
    assert (result["rows"], mean(result, "a")) == (2, 9)


def test_live_full_feedback_is_exact_and_has_a_logged_policy(evaluate, client):
    client.put_problem("all", ["a", "b"], feedback="full", metric="reward")
    assert evaluate("all", status=UNSUPPORTED)["refusal"]["code"] == "no_rows"
    decisions = client.select_batch([{"problem": "all"}] * 10)
    client.feedback_batch({"decision": each, "rewards": {"a": 1, "b": 3}} for each in decisions)
    result = evaluate("all")
    assert [(each["name"], each["mean"]["value"]) for each in result["arms"]] == [
        ("b", 3),
        ("a", 1),
    ]
    assert result["by_label"]["b"]["difference"]["value"] == pytest.approx(1)
    assert mean(result, "logged policy") == np.mean(
        [{"a": 1, "b": 3}[each.arm] for each in decisions]
    )


def test_a_live_blend_is_scored_by_its_own_loss(evaluate, client):
    client.put_problem(
        "mix", ["a", "b"], feedback="blend", algorithm={"name": "auto", "loss": "absolute"}
    )
    client.record_batch([{"problem": "mix", "predictions": {"a": 7, "b": 14}, "actual": 10}] * 5)
    result = evaluate("mix")
    assert (result["measure"], mean(result, "a"), mean(result, "b")) == ("absolute loss", 3, 4)
    assert result["policies"][-1]["mean"]["value"] == pytest.approx(client.report("mix")["outcome"])


@pytest.mark.parametrize(
    "settings",
    [{"choose": 2}, {"switching_cost": 1}, {"feedback": "duel"}, {"feedback": "graph"}],
    ids=str,
)
def test_other_kinds_are_refused_with_the_reason(evaluate, client, settings, tmp_path):
    name = "-".join(map(str, *settings.items()))
    client.put_problem(name, ["a", "b", "c"], **settings)
    client.select(name)
    path = tmp_path / "log.jsonl"
    path.write_bytes(b"".join(client.export(name, settings=True)))
    for log in (name, path):
        assert evaluate(log, status=UNSUPPORTED)["refusal"]["code"] == "unsupported_kind"


def test_names_stay_text_in_the_terminal_and_in_plots(evaluate, write, tmp_path):
    names, plot = ("[red]$5 or $\\frac", "_<b>&"), tmp_path / "plot.svg"
    result = evaluate(write("arm,click", ab_test(names=names)), "--no-learners", "--plot", plot)
    drawn = list(ElementTree.parse(plot).getroot().itertext())
    assert all(name in drawn and name in result["text"] for name in names)


def test_mistakes_are_named(evaluate, write):
    path = write("arm,click", ab_test())
    assert "no file 'nothing'" in evaluate("nothing", status=1)["text"]
    assert "refuses hedge" in evaluate(path, "-a", "hedge", status=1)["text"]
    assert "names the" in evaluate(path, "--json", path, status=1)["text"]


def test_with_no_server_the_fixed_policies_are_still_given(write, capsys, monkeypatch):
    def missing():
        raise SimulationError("There is no server.")

    monkeypatch.setattr(throwaway, "_find_program", missing)
    assert main(["evaluate", str(write("arm,click", ab_test())), "--json", "-"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert (len(result["arms"]), result["notes"][-1]["code"]) == (2, "learners_failed")
