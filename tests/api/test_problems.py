from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.api import Problem, ok, refusal
from tests.support.server import eventually


def test_put_creates_once_and_shows_the_defaults(problem):
    assert [problem.put().status_code, problem.put().status_code] == [201, 200]
    shown = problem.get()
    assert (shown["feedback"], shown["metric"], shown["algorithm"]) == ("bandit", "loss", "auto")
    assert (shown["range"], shown["learned"], shown["warnings"]) == (None, 0, [])
    assert shown["distribution"] == {"a": 0.5, "b": 0.5}


def test_published_algorithms_default_to_the_unit_range(problem):
    algorithm = {"name": "exp3", "horizon": 1000}
    shown = problem.create(algorithm=algorithm).get()
    assert (shown["range"], shown["algorithm"]) == ([0, 1], algorithm)


def test_an_old_pods_put_undoes_nothing(problem):
    problem.create(["a", "b", "c"], sticky_seconds=60)
    ok(problem.patch(arms={"a": {"paused": True}}, remove_arms=["b"], add_arms=["d"]))
    shown = ok(problem.put({"a": {"paused": False}, "b": {}, "c": {"value": 3}, "e": {}}))
    assert list(shown["arms"]) == ["a", "c", "d", "e"]
    assert (shown["arms"]["a"]["paused"], shown["arms"]["c"]["value"]) == (True, 3)
    assert shown["sticky_seconds"] == 60


def test_many_pods_put_at_once(problem):
    with ThreadPoolExecutor(16) as pool:
        replies = list(pool.map(lambda pod: problem.put(["a", f"pod-{pod}"]), range(16)))
    assert sorted(reply.status_code for reply in replies) == [200] * 15 + [201]
    assert len(problem.get()["arms"]) == 17


@pytest.mark.parametrize(
    "change",
    [{"feedback": "full"}, {"metric": "reward"}, {"algorithm": "exp3"}, {"range": [0, 5]},
     {"algorithm": "hedge"}, {"algorithm": {"name": "auto", "recover": False}}, {"choose": 2}],
)  # fmt: skip
def test_some_settings_are_fixed_for_life(problem, change):
    before = problem.create().get()
    for response in (problem.patch(**change), problem.put(**change)):
        assert next(iter(change)) in refusal(response, 409, "fixed_setting")
    assert problem.get() == before


def test_naming_a_fixed_setting_as_it_is_changes_nothing(problem):
    problem.create(algorithm="tsallis-inf")
    spelt_out = {"name": "tsallis-inf", "estimator": "importance-weighted"}
    assert problem.put(algorithm=spelt_out, range=[0, 1], feedback="bandit").status_code == 200


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"arms": []}, "at least 1"),
        ({"arms": ["a", "a"]}, "twice"),
        ({"arms": [0.1, 0.2]}, "value"),
        ({"arms": ["a\0"]}, "printable"),
        ({"arms": ["x" * 201]}, "200"),
        ({"arms": {"a": {"pior": 2}}}, "pior"),
        ({"arms": {"a": {"prior": 0}}}, "prior"),
        ({"arms": {"a": {"min_share": 0.6}, "b": {"min_share": 0.6}}}, "min_share"),
        ({"arms": {"a": {"min_share": 0.5, "max_share": 0.2}, "b": {}}}, "max_share"),
        ({"arms": {"a": {"features": [1]}}}, "linear"),
        ({"arms": {"a": {"reveals": ["b"]}, "b": {}}}, "graph"),
        ({"algoritm": "exp3"}, "algoritm"),
        ({"boolean": 1}, "boolean"),
        ({"deadline": 600}, '"never"'),
        ({"algorithm": "thompson"}, "'tsallis-inf'"),
        ({"algorithm": "hedge"}, "'exp3'"),
        ({"algorithm": "exp3", "feedback": "full"}, "'hedge'"),
        ({"algorithm": {"name": "hedge", "rate": 0}, "feedback": "full"}, "rate"),
        ({"algorithm": {"name": "hedge", "rate": -1}, "feedback": "full"}, "rate"),
        ({"algorithm": {"name": "exp3", "horizn": 5}}, "'horizon'"),
        ({"range": [1, 1]}, "range"),
        ({"clip": True}, "range"),
        ({"metric": "reward"}, '"deadline": "never"'),
        ({"deadline": {"seconds": 5}}, "default"),
        ({"deadline": {"seconds": 0, "default": 0}}, "seconds"),
        ({"deadline": {"seconds": 5, "default": 9}, "range": [0, 1]}, "range"),
        ({"choose": 3}, "at least 3"),
        ({"choose": 2, "feedback": "full"}, "bandit"),
        ({"choose": 2, "switching_cost": 1}, "combine"),
        ({"switching_cost": 1, "arms": {"a": {"max_share": 0.1}, "b": {}}}, "switching_cost"),
        ({"feedback": "duel", "metric": "reward"}, "no meaning"),
        ({"feedback": "blend", "deadline": {"seconds": 5, "default": 0}}, "predictions"),
        ({"algorithm": "linear"}, "features"),
        (
            {"algorithm": "linear", "arms": {"a": {"features": [1]}, "b": {"features": [1, 2]}}},
            "same",
        ),
    ],
)
def test_bad_settings_are_refused_by_name(problem, settings, named):
    assert named in refusal(problem.put(**settings), 422)
    refusal(problem.http.get(problem.path), 404, "unknown_problem")


def test_a_rate_of_nan_is_refused(problem):
    body = '{"arms": ["a"], "feedback": "full", "algorithm": {"name": "hedge", "rate": NaN}}'
    headers = {"content-type": "application/json"}
    assert "rate" in refusal(problem.http.put(problem.path, content=body, headers=headers), 422)


@pytest.mark.parametrize("name", ["-a", "a b", "a%0A", "%231", "x" * 129, "é"])
def test_bad_names_are_refused(http, name):
    assert "name" in refusal(Problem(http, name).put(), 422)


def test_a_refused_patch_changes_nothing(problem):
    before = problem.create().get()
    misspelt = problem.patch(add_arms=["c"], arms={"bb": {"paused": True}})
    assert "'bb'" in refusal(misspelt, 422, "unknown_arm")
    refusal(problem.patch(remove_arms=["aa"]), 422, "unknown_arm")
    refusal(problem.patch(remove_arms=["a", "b"]), 422)
    assert problem.get() == before


def test_a_value_is_replaced_whole_and_the_arm_keeps_its_learning(problem):
    problem.create({"a": {"value": {"x": 1, "y": 2}}, "b": {}})
    problem.play(lambda _, decision: {"loss": float(decision["arm"] == "b")}, 40, step=10)
    before = problem.get()["distribution"]
    after = ok(problem.patch(arms={"a": {"value": {"z": 1.0}}}))
    assert (after["arms"]["a"]["value"], after["distribution"]) == ({"z": 1.0}, before)


def test_null_restores_a_default(problem):
    problem.create({"a": {"max_share": 0.1}, "b": {}}, retention_days=3)
    shown = ok(problem.patch(retention_days=None, arms={"a": {"max_share": None}}))
    assert (shown["retention_days"], shown["arms"]["a"]["max_share"]) == (None, 1)


def test_relearn_rebuilds_in_the_background_and_voids_what_is_named(problem):
    made = problem.create().play(lambda number, _: {"loss": number % 3}, rounds=30, step=10)
    kept = sum(each["arm"] == "a" for each in made)
    reply = ok(problem.http.post(f"{problem.path}/relearn", json={"void": {"arm": "b"}}))
    assert (reply["learned"], reply["relearning"]["progress"], reply["relearned"]) == (30, 0, None)
    done = eventually(lambda: problem.get()["relearned"])
    assert (done["learned"], done["voided"], problem.get()["learned"]) == (kept, 30 - kept, kept)
    assert {each["status"] for each in problem.log() if each["arm"] == "b"} <= {"void"}


@pytest.mark.parametrize(
    ("void", "reason"),
    [
        ({}, "at least one"),
        ({"from": None, "arm": "a"}, "void.from: must not be null"),
        ({"from": "2030-01-02", "to": "2030-01-01"}, "from must be before to"),
        ({"to": 1_700_000_000}, "void.to: must be an RFC 3339"),
        ({"from": "8000-01-01"}, "void.from is in the future"),
        ({"start": "2030-01-01"}, "start"),
        ({"arm": "z"}, "void.arm"),
    ],
)
def test_a_void_that_is_unclear_starts_nothing(problem, void, reason):
    problem.create()
    assert reason in refusal(problem.http.post(f"{problem.path}/relearn", json={"void": void}), 422)
    assert problem.get()["relearning"] is problem.get()["relearned"] is None


def test_a_relearn_says_plainly_what_is_wrong_with_a_time(problem):
    def refused(body):
        return refusal(problem.http.post(f"{problem.path}/relearn", json=body), 422)

    problem.create()
    assert "since is in the future" in refused({"since": "8000-01-01"})
    assert refused({"void": {"from": "2025-01-31T12:00:00"}}).endswith(
        "void.from: must end in Z or an offset, such as 2030-01-31T12:00:00Z."
    )


def test_reset_forgets_every_segment_and_keeps_the_log(problem):
    problem.create().play(lambda n, _: {"loss": n % 2}, 10, step=5, segment="s")
    assert ok(problem.http.post(f"{problem.path}/reset"))["segments"] == 0
    shown = problem.get(segment="s")
    assert (shown["learned"], shown["distribution"]) == (0, {"a": 0.5, "b": 0.5})
    assert len(problem.log()) == 10


def test_a_recreated_problem_shares_nothing_with_the_deleted_one(problem):
    problem.create().play(lambda n, _: {"loss": n % 2}, 10, step=5)
    assert problem.http.delete(problem.path).status_code == 204
    refusal(problem.http.delete(problem.path), 404)
    refusal(problem.post("/select"), 404, "unknown_problem")
    assert problem.create(feedback="full").get()["learned"] == 0
    assert problem.log() == []
    assert problem.select(decision_id="r0")["assignment"] == "new"


def test_problems_and_segments_are_paged(http):
    names = [f"zz-paged-{n}" for n in range(5)]
    for name in names:
        problem = Problem(http, name).create()
    for segment in ("x", "Y", "é"):
        ok(problem.feedback(round_id=segment, segment=segment, arm="a", loss=1))

    first = ok(http.get("/problems", params={"after": "zz-paged", "limit": 3}))
    second = ok(http.get("/problems", params={"after": first["next"], "limit": 3}))
    assert [each["name"] for each in first["problems"] + second["problems"]] == names
    assert second["next"] is None
    page = ok(http.get(f"{problem.path}/segments", params={"limit": 2}))
    assert page == {
        "segments": [{"segment": "Y", "learned": 1}, {"segment": "x", "learned": 1}],
        "next": "x",
    }


def test_the_seed_is_never_returned(problem):
    assert "987654321" not in problem.put(seed=987654321).text + problem.http.get("/problems").text
    assert "seed" not in problem.get()


def test_unknown_routes_methods_and_parameters_are_problems_too(problem):
    problem.create()
    refusal(problem.http.get("/nowhere"), 404)
    refusal(problem.http.get("/select"), 405)
    assert "segmnt" in refusal(problem.http.get(problem.path, params={"segmnt": "x"}), 422)
