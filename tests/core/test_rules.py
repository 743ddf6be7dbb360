import random

import pytest

from regretless.core import limits
from regretless.core.decisions.results import result_of
from regretless.core.errors import Refusal
from regretless.core.problems.segment import pack, unpack
from tests.support.in_process import LocalProblem
from tests.support.jobs import JOBS, outcome_fields, select_fields, with_arms


def play(world, settings, numbers):
    for number in numbers:
        decision = world.select(**select_fields(settings, number))
        world.feedback(decision, **outcome_fields(settings, number, decision))


@with_arms
def test_feedback_that_is_pending_survives_any_change_of_arms(settings):
    world = LocalProblem(**settings)
    play(world, settings, range(30))
    pending = [world.select(**select_fields(settings, number)) for number in range(30)]
    new = {"features": [9, 1]} if settings["algorithm"] == "linear" else {}
    world.patch(remove_arms=["a"], add_arms={"e": new}, arms={"b": {"paused": True}})
    for number, decision in enumerate(pending):
        assert (
            world.feedback(decision, **outcome_fields(settings, number, decision)).status
            == "applied"
        )
    shares = world.shares()
    assert (world.learned(), list(shares), shares["b"]) == (60, ["b", "c", "d", "e"], 0)
    assert sum(shares.values()) == pytest.approx(settings.get("choose", 1))


@with_arms
def test_replacing_every_arm_starts_afresh(settings):
    world = LocalProblem(**settings)
    play(world, settings, range(30))
    pending = world.select(**select_fields(settings, 0))
    new = {
        name: {"features": [ord(name), 1]} if settings["algorithm"] == "linear" else {}
        for name in "xy"
    }
    world.patch(remove_arms=list(settings["arms"]), add_arms=new)
    world.feedback(pending, **outcome_fields(settings, 0, pending))
    assert world.shares()["x"] == pytest.approx(world.shares()["y"])


@with_arms
def test_silence_is_learned_under_a_deadline(settings):
    if settings.get("feedback") == "blend":
        with pytest.raises(Refusal):
            LocalProblem(**settings, deadline={"seconds": 1, "default": 0.5})
        return
    world = LocalProblem(**settings, deadline={"seconds": 1, "default": 0.5})
    made = [world.select(**select_fields(settings, number)) for number in range(10)]
    world.wait(1)
    pairs = [{choice["arm"] for choice in each.get("choices", ())} for each in made]
    assert world.learned() == sum(len(pair) != 1 for pair in pairs)  # Self-duels count apart.


def test_removing_the_first_arm_leaves_the_others_their_own_state():
    world = LocalProblem("abc", feedback="full", algorithm={"name": "hedge", "rate": 1})
    world.feedback(round_id="1", losses={"a": 0, "b": 1, "c": 0.5})
    before = world.shares()
    world.patch(remove_arms=["a"])
    assert world.shares()["b"] / world.shares()["c"] == pytest.approx(before["b"] / before["c"])


@pytest.mark.parametrize("settings", [{}, {"algorithm": "tsallis-inf"}, {"feedback": "full"}])
def test_what_a_capped_leader_turns_away_goes_to_the_next_best(settings):
    means = {"canary": 0.05, "good": 0.4, "poor": 0.55, "bad": 0.6}
    world = LocalProblem({arm: {} for arm in means} | {"canary": {"max_share": 0.1}}, **settings)
    coin = random.Random(1)
    for _ in range(3000):
        decision = world.select()
        losses = {arm: float(coin.random() < mean) for arm, mean in means.items()}
        outcome = (
            {"losses": losses} if "feedback" in settings else {"loss": losses[decision["arm"]]}
        )
        world.feedback(decision, **outcome)
    assert world.shares()["canary"] == pytest.approx(0.1)
    assert world.shares()["good"] > 0.8


def test_a_name_that_returns_is_a_new_arm():
    world = LocalProblem(algorithm="ucb1")
    old = world.select(eligible=["a"])
    world.patch(remove_arms=["a"])
    world.patch(add_arms=["a"])
    world.feedback(old, loss=1)
    assert world.shares() == {"a": 0.5, "b": 0.5}


@pytest.mark.parametrize(
    "algorithm", ["exp3", "tsallis-inf", JOBS["reduced-variance"]["algorithm"]]
)
def test_the_order_of_two_feedbacks_does_not_matter(algorithm):
    def shares(order):
        world = LocalProblem("abc", algorithm=algorithm)
        play(world, {"algorithm": algorithm}, range(50))
        pending = [(world.select(), 0.9), (world.select(), 0.2)]
        for decision, loss in order(pending):
            world.feedback(decision, loss=loss)
        return world.shares()

    assert shares(list) == pytest.approx(shares(reversed), abs=1e-12)


@pytest.mark.parametrize("algorithm", ["auto", "exp3", "ucb1"])
def test_a_reward_teaches_what_the_mirrored_loss_does(algorithm):
    common = {"algorithm": algorithm, "range": [-10, 30], "deadline": "never"}
    losses, rewards = LocalProblem(**common), LocalProblem(**common, metric="reward")
    for number in range(100):
        decision = losses.select()
        loss = 10 * (decision["arm"] == "a") + number % 7
        losses.feedback(decision, loss=loss)
        rewards.feedback(rewards.select(), reward=20 - loss)
    assert losses.shares() == pytest.approx(rewards.shares())
    assert losses.shares()["b"] > 0.5


def test_under_a_deadline_a_slow_arm_is_learned_like_an_equal_quick_one():
    def shares(delays):
        world = LocalProblem(metric="reward", deadline={"seconds": 100, "default": 0})
        clicks, coming = random.Random(1), {}
        for second in range(600):
            decision = world.select()
            if clicks.random() < 0.3:
                coming.setdefault(second + delays[decision["arm"]], []).append(decision)
            for clicked in coming.pop(second, []):
                assert world.feedback(clicked, reward=1).status == "held"
            world.wait(1)
        return world.shares()

    assert shares({"a": 1, "b": 60}) == shares({"a": 60, "b": 1}) == shares({"a": 1, "b": 1})


@pytest.mark.parametrize(("combine", "expected"), [("sum", 0.6), ("mean", 0.2), ("max", 0.3)])
def test_outcomes_combine(combine, expected):
    world = LocalProblem(
        algorithm="ucb1", deadline={"seconds": 1, "default": 0, "combine": combine}
    )
    decision = world.select(eligible=["a"])
    for loss in (0.1, 0.3, 0.2):
        world.feedback(decision, loss=loss, event_id=str(loss))
    assert world.learned() == 0
    world.wait(1)
    assert world.work.segments[""].state.sums.tolist() == pytest.approx([expected, 0])


def test_a_sum_may_not_leave_the_range_unnoticed():
    world = LocalProblem(range=[0, 1], deadline={"seconds": 1, "default": 0, "combine": "sum"})
    decision = world.select()
    world.feedback(decision, loss=0.7, event_id="1")
    with pytest.raises(Refusal, match=r"summed loss 1\.4"):
        world.feedback(decision, loss=0.7, event_id="2")
    world.patch(clip=True)
    assert world.feedback(decision, loss=0.7, event_id="2").clipped


def test_a_unit_starts_afresh_once_its_time_is_up():
    world = LocalProblem(sticky_seconds=10)
    first = world.select(unit="u")
    world.wait(9)
    assert world.select(unit="u")["decision_id"] == first["decision_id"]
    world.wait(1)
    later = world.select(unit="u")
    assert (later["assignment"], later["decision_id"] == first["decision_id"]) == ("new", False)


def test_segments_stop_at_their_limit(monkeypatch):
    monkeypatch.setattr(limits, "ARMS_TIMES_SEGMENTS", 4)
    world = LocalProblem()
    for segment in "xy":
        world.feedback(world.select(segment=segment), loss=1)
    with pytest.raises(Refusal, match="at most 2 segments"):
        world.select(segment="z")
    world.feedback(world.select(segment="x"), loss=1)
    world.feedback(world.select(), loss=1)
    assert world.learned() == 1


@pytest.mark.parametrize("order", ["sorted", "reversed"])
def test_lopsided_history_warms_the_learner(order):
    world, coin = LocalProblem("abc"), random.Random(2)
    rows = [("a", 0.5)] * 3000 + [("b", 0.2)] * 100 + [("c", 0.8)] * 100
    for number, (arm, mean) in enumerate(rows if order == "sorted" else rows[::-1]):
        world.feedback(round_id=str(number), arm=arm, loss=float(coin.random() < mean))
    shares = world.shares()
    assert shares["b"] > shares["a"]
    assert shares["b"] > 0.5 > shares["c"]


def test_any_damage_to_a_stored_state_is_noticed():
    world = LocalProblem()
    world.feedback(world.select(), loss=1)
    packed = pack(world.work.segments[""], world.problem.learner)
    for place in range(len(packed)):
        for damaged in (
            packed[:place],
            packed[:place] + bytes([packed[place] ^ 1]) + packed[place + 1 :],
        ):
            with pytest.raises(ValueError, match=r"checksum|truncated"):
                unpack(damaged, 1, world.problem.learner)


def test_a_second_event_id_is_a_second_outcome_but_a_second_retry_id_is_not():
    world = LocalProblem()
    decision = world.select()
    world.feedback(decision, loss=1, event_id="order-1")
    for same in ({"event_id": "order-1"}, {"retry_id": "x"}, {}):
        assert world.feedback(decision, loss=1, **same).status == "duplicate"
    with pytest.raises(Refusal, match=r"set deadline\.combine"):
        world.feedback(decision, loss=1, event_id="order-2")


@pytest.mark.parametrize("key", ["event_id", "retry_id"])
@pytest.mark.parametrize("deadline", [None, {"seconds": 9999, "default": 0, "combine": "sum"}])
def test_a_retry_by_unit_is_not_counted_again_for_its_next_decision(key, deadline):
    world = LocalProblem(deadline=deadline)
    world.select(unit="u", eligible=["a"])
    world.feedback(unit="u", loss=1, **{key: "x"})
    world.select(unit="u", eligible=["b"])
    assert world.feedback(unit="u", loss=1, **{key: "x"}).status == "duplicate"
    world.wait(601)
    assert world.feedback(unit="u", loss=1, **{key: "x"}).status != "duplicate"


def test_feedback_names_the_arms_that_its_round_knew():
    full, bandit = LocalProblem(feedback="full", algorithm="hedge"), LocalProblem()
    pending, losses = full.select(), {"a": 1, "b": 0}
    full.feedback(round_id="r", losses=losses)
    bandit.feedback(round_id="r", arm="a", loss=1)
    for world in (full, bandit):
        world.patch(remove_arms=["a"])
        world.patch(add_arms=["a"])
    assert full.feedback(round_id="r", losses=losses).status == "duplicate"
    assert bandit.feedback(round_id="r", arm="a", loss=1).status == "duplicate"
    full.feedback(pending, losses=losses)
    assert full.shares()["a"] == pytest.approx(0.5)


def test_what_was_accepted_stays_a_duplicate_after_a_patch():
    clipping = LocalProblem(range=[0, 1], clip=True)
    graph = LocalProblem({"a": {"reveals": ["b"]}, "b": {}}, feedback="graph")
    for world, outcome, change in (
        (clipping, {"loss": 5}, {"clip": False}),
        (graph, {"losses": {"a": 1, "b": 0}}, {"arms": {"a": {"reveals": None}}}),
    ):
        decision = world.select(eligible=["a"])
        world.feedback(decision, **outcome)
        world.patch(**change)
        assert world.feedback(decision, **outcome).status == "duplicate"


def learned_result(world, decision):
    choice, outcome = world.work.decisions[decision["decision_id"]].read()
    result = result_of(world.problem, choice, outcome.events)
    return dict(zip(world.problem.arms.names_of(result.arms), result.values, strict=True))


def test_under_a_deadline_null_sits_out_and_silence_gets_the_default():
    world = LocalProblem("abc", choose=3, deadline={"seconds": 1, "default": 1})
    decision = world.select()
    assert world.feedback(decision, losses={"a": 0.2, "b": None}).missing == ["b"]
    assert learned_result(world, decision) == {"a": 0.2, "c": 1}


@pytest.mark.parametrize(
    ("combine", "losses", "expected"), [("mean", [1000, 0, 0, 0], 2.5), ("sum", [8, -3], 5)]
)
def test_a_mean_clips_each_outcome_and_a_sum_only_its_total(combine, losses, expected):
    deadline = {"seconds": 1, "default": 0, "combine": combine}
    world = LocalProblem(["a"], range=[0, 10], clip=combine == "mean", deadline=deadline)
    decision = world.select()
    for number, loss in enumerate(losses):
        assert world.feedback(decision, loss=loss, event_id=str(number)).clipped == (loss > 10)
    assert learned_result(world, decision) == {"a": expected}


def test_a_seed_fixes_the_draws_of_units():
    one, other = LocalProblem(seed=1), LocalProblem(seed=1)
    other.select()  # From here on, they mint different ids.
    draws = [[world.select(unit=str(n))["arm"] for n in range(40)] for world in (one, other)]
    assert draws[0] == draws[1]
    assert set(draws[0]) == {"a", "b"}


def test_a_held_arm_stays_when_another_drops_out_and_is_drawn_at_its_probability():
    world = LocalProblem({"a": {"prior": 6}, "b": {"prior": 3}, "c": {}}, switching_cost=1)
    held = [world.select(segment=str(number))["arm"] for number in range(1000)]
    assert [held.count(arm) / 1000 for arm in "abc"] == pytest.approx([0.6, 0.3, 0.1], abs=0.04)
    for number, arm in enumerate(held[:50]):
        for other in set("abc") - {arm}:
            assert world.select(segment=str(number), eligible=[arm, other])["arm"] == arm
