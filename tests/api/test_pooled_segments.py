"""Segments that pool their evidence, through the real service."""

import random

import pytest

from tests.support.api import Problem, ok
from tests.support.server import eventually

ARMS = ["a", "b", "c"]
COUNTRIES = [f"country-{number}" for number in range(20)]


@pytest.fixture
def problem(server):
    return Problem(server.http).create(ARMS)


def play(problem, best, rounds, seed=0, late=0):
    """`best` names each segment's best arm, which fails less often than the others.

    Feedback comes `late` batches after its select. Returns whether each decision was the best.
    """
    rng, waiting, right = random.Random(seed), [], []
    for start in range(0, rounds, 20):
        requests = [
            {"decision_id": f"{seed}-{start + place}", "segment": segment}
            for place, segment in enumerate(rng.choices(list(best), k=20))
        ]
        outcomes = []
        for request, made in zip(requests, problem.batch("/select", requests), strict=True):
            right.append(made["arm"] == best[request["segment"]])
            failed = rng.random() < (0.2 if right[-1] else 0.7)
            outcomes.append({"decision_id": made["decision_id"], "loss": float(failed)})
        waiting.append(outcomes)
        if len(waiting) > late:
            problem.batch("/feedback", waiting.pop(0))
    return right


def shares(problem, segment=None):
    return problem.get(**{"segment": segment} if segment else {})["distribution"]


def everywhere(arm):
    return dict.fromkeys(COUNTRIES, arm)


@pytest.mark.parametrize("late", [0, 5])
def test_countries_with_one_winner_find_it_together(problem, late):
    apart = Problem(problem.http).create(ARMS, pool_segments=False)
    together, alone = (play(each, everywhere("b"), 400, late=late) for each in (problem, apart))
    assert sum(together[300:]) > 85
    assert together.count(False) < 0.7 * alone.count(False)
    assert shares(problem, "new")["b"] > 0.8
    assert shares(problem)["b"] > 0.8
    assert shares(apart, "new")["b"] == pytest.approx(1 / 3)


def test_opposite_winners_are_each_found_also_for_requests_with_no_segment(problem):
    best = {"de": "a", "fr": "b", None: "c"}
    play(problem, best, 900)
    assert min(shares(problem, segment)[arm] for segment, arm in best.items()) > 0.8


def test_with_no_segments_it_changes_nothing(problem):
    apart = Problem(problem.http).create(ARMS, pool_segments=False)
    rounds = [
        {"round_id": n, "arm": ARMS[n % 3], "probability": 1 / 3, "loss": n % 3 + n % 7}
        for n in range(100)
    ]
    problem.batch("/feedback", rounds)
    apart.batch("/feedback", rounds)
    assert shares(problem) == shares(apart)


def test_the_first_segment_starts_from_the_traffic_that_had_none(problem):
    play(problem, {None: "c"}, 300)
    assert shares(problem, "de")["c"] > 0.8
    assert sum(play(problem, everywhere("c"), 100, seed=1)) > 80


def test_a_segment_that_comes_late_can_have_another_winner(problem):
    play(problem, everywhere("a"), 500)
    play(problem, {"late": "c", COUNTRIES[0]: "a"}, 600, seed=1)
    assert shares(problem, "late")["c"] > 0.8
    assert min(shares(problem, each)["a"] for each in COUNTRIES[:3]) > 0.7


def test_a_reset_segment_starts_from_the_others_and_a_full_reset_forgets_them(problem):
    play(problem, dict.fromkeys(COUNTRIES[:5], "a") | {"odd": "c"}, 1200)
    before = shares(problem, COUNTRIES[0])
    assert shares(problem, "odd")["c"] > 0.7
    ok(problem.http.post(f"{problem.path}/reset", json={"segment": "odd"}))
    assert shares(problem, "odd") == shares(problem, "new")
    assert shares(problem, "odd")["a"] > 0.5
    assert shares(problem, COUNTRIES[0]) == before
    ok(problem.http.post(f"{problem.path}/reset"))
    assert shares(problem, COUNTRIES[0])["a"] == pytest.approx(1 / 3)


def test_an_added_arm_is_found_and_the_winner_can_be_paused_or_removed(problem):
    play(problem, everywhere("a"), 300)
    ok(problem.patch(arms={"a": {"paused": True}}))
    assert problem.select(segment=COUNTRIES[0], eligible=["a", "b"])["arm"] == "b"
    ok(problem.patch(remove_arms=["a"], add_arms=["d"]))
    assert sum(play(problem, everywhere("d"), 500, seed=1)[400:]) > 80


def test_imported_totals_start_every_segment_and_survive_a_relearn(problem):
    """Each segment has mostly seen one arm, and in the total `a` looks the worst."""
    tallies = {
        "easy": {"a": (1000, 50), "b": (9000, 1350), "c": (1000, 150)},
        "hard": {"a": (9000, 5400), "b": (1000, 750), "c": (1000, 750)},
    }
    rounds = [
        {"round_id": f"{segment}-{arm}-{loss}", "segment": segment, "arm": arm}
        | {"loss": loss, "count": failed if loss else shown - failed}
        for segment, arms in tallies.items()
        for arm, (shown, failed) in arms.items()
        for loss in (0, 1)
    ]
    problem.batch("/feedback", rounds)
    before = [shares(problem, each)["a"] for each in ("easy", "hard", "new")]
    assert min(before) > 0.8
    ok(problem.http.post(f"{problem.path}/relearn"))
    eventually(lambda: problem.get()["relearned"])
    assert [shares(problem, each)["a"] for each in ("easy", "hard", "new")] == pytest.approx(before)


def test_a_parent_from_before_pooling_was_off_does_no_harm(problem):
    few = COUNTRIES[:3]
    play(problem, dict.fromkeys(few, "a"), 300)
    ok(problem.patch(pool_segments=False))
    play(problem, dict.fromkeys(few, "c"), 1800, seed=1)
    apart = [shares(problem, each) for each in few]
    ok(problem.patch(pool_segments=True))
    assert [shares(problem, each) for each in few] == apart
    assert shares(problem, "new")["a"] == pytest.approx(1 / 3)
    assert sum(play(problem, dict.fromkeys(few, "c"), 200, seed=2)) > 170
    assert shares(problem, "new")["c"] > 0.6
