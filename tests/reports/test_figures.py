"""What the figures mean, in worlds whose truth is known."""

import random
from itertools import cycle

import pytest

from regretless.core.times import SECOND
from tests.reports.coverage import measure
from tests.reports.memory import arms_of, report_of
from tests.reports.worlds import WORLDS
from tests.support.in_process import LocalProblem


def play(world, rounds, outcome, **fields):
    for _ in range(rounds):
        decision = world.select(**fields)
        world.feedback(decision, **outcome(decision))


def coin(chance, source):
    return float(source.random() < chance)


@pytest.mark.parametrize("name", ["stable", "seasonal level", "low click rates"])
def test_intervals_cover_the_truth(name):
    scores = measure(name, range(10), [300, 1000]).values()
    given = sum(score.given for score in scores)
    assert given >= 100
    assert sum(score.covered for score in scores) >= 0.9 * given


@pytest.mark.parametrize("name", list(WORLDS)[list(WORLDS).index("slate, equal slots") :])
def test_every_kind_has_intervals_that_cover(name):
    scores = measure(name, range(3), [200]).values()
    assert sum(score.covered for score in scores) >= 0.85 * sum(s.given for s in scores) >= 10


def test_a_good_slot_is_not_taken_for_a_gain():
    scores = measure("slate, only slots differ", range(3), [1000])
    assert scores["gain"].covered == 3
    assert scores["arms"].covered >= 13


def even_split_of(outcomes):
    """The report on two arms that get half the traffic each, and these outcomes in turn."""
    world = LocalProblem({"a": {"min_share": 0.5}, "b": {"min_share": 0.5}})
    left = {arm: cycle(each) for arm, each in zip("ab", outcomes, strict=True)}
    play(world, 1000, lambda made: {"loss": next(left[made["arm"]])})
    return report_of(world)


@pytest.mark.parametrize("sign", [1, -1])
def test_an_arm_with_no_order_yet_may_get_larger_ones_than_any_so_far(sign):
    def reach(*orders):
        some = [each for order in orders for each in [sign * order, *[0] * 19]]
        return max(sign * bound for bound in arms_of(even_split_of([some, [0]]))["b"].interval)

    assert reach(20) < 0.3 < 0.8 < reach(8, 14, 20, 38) < 1.5


def test_the_gain_allows_for_the_luck_of_the_services_own_outcomes():
    source = random.Random(1)
    world = LocalProblem({"wild": {"min_share": 0.9}, "calm": {"min_share": 0.1}})
    play(world, 2000, lambda made: {"loss": source.gauss(0, 10 if made["arm"] == "wild" else 0.1)})
    low, high = report_of(world, "calm").gain.interval
    assert 1 < (high - low) / (2 * 1.96 * 10 * 1800**0.5) < 2


@pytest.mark.slow
@pytest.mark.parametrize("name", WORLDS)
def test_every_figure_is_covered_in_every_world(name):
    for figure, score in measure(name, range(1000, 1030)).items():
        assert score.given < 50 or score.covered >= 0.9 * score.given, figure


def test_an_even_split_gives_about_the_textbook_interval():
    source = random.Random(1)
    world = LocalProblem({"a": {"min_share": 0.5}, "b": {"min_share": 0.5}})
    play(world, 2000, lambda _: {"loss": source.gauss(100, 10)})
    for arm in report_of(world).arms:
        low, high = arm.interval
        assert 0.95 < (high - low) / (2 * 1.96 * 10 / arm.outcomes**0.5) < 1.15


def test_identical_outcomes_give_no_false_certainty():
    unbounded, bounded = LocalProblem(), LocalProblem(range=[0, 1])
    for world in (unbounded, bounded):
        play(world, 200, lambda _: {"loss": 0.1})
    assert [arm.interval for arm in report_of(unbounded).arms] == [None, None]
    assert not report_of(unbounded).gain.enough_data
    for arm in report_of(bounded).arms:
        assert arm.interval[0] < 0.09 < 0.12 < arm.interval[1]


def test_an_arm_with_no_click_yet_may_still_be_good():
    world = LocalProblem({"a": {"min_share": 0.5}, "b": {"min_share": 0.5}})
    source = random.Random(1)
    play(world, 200, lambda made: {"loss": coin(0.03 * (made["arm"] == "a"), source)})
    never = arms_of(report_of(world))["b"]
    assert never.mean == never.interval[0] == 0
    assert 3 / never.outcomes < never.interval[1] < 6 / never.outcomes


def test_rewards_read_in_their_own_direction():
    source = random.Random(1)
    world = LocalProblem({"a": {"min_share": 0.1}, "b": {}}, metric="reward", deadline="never")
    play(world, 1000, lambda made: {"reward": coin(0.8 if made["arm"] == "b" else 0.2, source)})
    report = report_of(world)
    assert (report.better, report.regret.against) == ("higher", ["b"])
    assert 0 < report.gain.interval[0] < report.gain.total < 400
    assert report_of(world, "a").gain.total > report.gain.total
    assert not report.regret.exact


def test_full_feedback_is_exact_and_counts_only_rounds_that_an_arm_could_play():
    world = LocalProblem("abc", feedback="full")
    losses = {"a": 0.5, "b": 0.25, "c": 0.0}
    play(world, 10, lambda _: {"losses": losses}, eligible=["a"])
    play(world, 4, lambda _: {"losses": losses | {"c": None}}, eligible=["a", "c"])
    play(world, 2, lambda _: {"losses": losses}, eligible=["a", "b"])
    own = [decision.read()[1].own for decision in world.work.decisions.values()][-2:]
    report = report_of(world)
    assert [arm.rounds for arm in report.arms] == [16, 2, 0]
    assert (report.regret.exact, report.regret.interval) == (True, None)
    assert report.regret.total == pytest.approx(sum(own) - 2 * 0.25)
    assert report.gain.total == pytest.approx(2 * 0.375 - sum(own))
    assert not report_of(world, "c").gain.enough_data


def test_an_arm_added_in_good_times_is_no_cause_for_regret():
    source = random.Random(1)
    world = LocalProblem()
    play(world, 600, lambda _: {"loss": source.gauss(100, 1)})
    world.patch(add_arms=["new"], remove_arms=["a"])
    play(world, 300, lambda _: {"loss": source.gauss(10, 1)}, eligible=["new"])
    world.patch(arms={"b": {"paused": True}})
    report = report_of(world)
    states = [(arm.state, arm.rounds) for arm in report.arms]
    assert states == [("removed", 600), ("paused", 600), ("active", 300)]
    # Comparing the arms' means over the whole range would give a regret of 54,000.
    assert abs(report.regret.total) < 200
    assert abs(report.gain.total) < 200


def test_a_change_is_reported_and_counted_in_the_period_when_it_began():
    source = random.Random(1)
    world = LocalProblem()
    for best in "ab":
        for _ in range(20):
            play(world, 20, lambda made, b=best: {"loss": source.gauss(made["arm"] != b, 0.2)})
            world.work.time += SECOND
    assert [change.count for change in report_of(world).changes] == [1]
    assert [row.start for row in world.work.totals.rows.values() if row.changes] == [20 * SECOND]


def test_a_slate_is_compared_with_the_best_slate():
    source = random.Random(1)
    means, own = {"a": 1, "b": 2, "c": 3, "d": 4}, []
    world = LocalProblem({arm: {"min_share": 0.2} for arm in means}, choose=2)

    def outcome(made):
        shown = [choice["arm"] for choice in made["choices"]]
        own.append(sum(means[arm] for arm in shown))
        return {"losses": {arm: source.gauss(means[arm], 1) for arm in shown}}

    play(world, 600, outcome)
    report = report_of(world)
    assert sorted(report.regret.against) == ["a", "b"]
    assert report.gain.rounds == 600
    assert report.regret.interval[0] < sum(own) - 3 * 600 < report.regret.interval[1]
    assert 0 < report.gain.interval[0] < 5 * 600 - sum(own) < report.gain.interval[1]


def test_a_duel_reports_win_rates():
    source = random.Random(1)
    world = LocalProblem({"a": {"min_share": 0.2}, "b": {}}, feedback="duel")

    def verdict(made):
        if len({choice["arm"] for choice in made["choices"]}) == 1:
            return {"tie": True}
        return {"winner": "b" if source.random() < 0.8 else "a"}

    play(world, 600, verdict)
    report = report_of(world)
    weak, strong = report.arms
    assert (report.measure, report.better, report.regret.against) == ("win rate", "higher", ["b"])
    assert weak.interval[1] < 0.5 < strong.mean
    assert weak.interval[0] < 0.2 * strong.share + 0.5 * weak.share < weak.interval[1]
    assert report.gain.total > 0


def test_a_graph_uses_what_other_arms_revealed():
    source = random.Random(1)
    world = LocalProblem({"wide": {"reveals": ["narrow"]}, "narrow": {}}, feedback="graph")

    def outcome(made):
        wide = {"wide": source.gauss(1, 1)} if made["arm"] == "wide" else {}
        return {"losses": wide | {"narrow": source.gauss(2, 1)}}

    play(world, 300, outcome)
    narrow = arms_of(report_of(world))["narrow"]
    assert narrow.picks < 100
    assert narrow.outcomes == 300
    assert narrow.mean == pytest.approx(narrow.plain_mean)  # It is sure to be seen.


def test_a_blend_shows_its_weights_and_not_the_arm_that_was_drawn():
    world = LocalProblem({"a": {"prior": 3}, "b": {}}, feedback="blend")
    world.feedback(world.select(), predictions={"a": 1, "b": 2}, actual=0)
    assert [arm.share for arm in report_of(world).arms] == pytest.approx([0.75, 0.25])


def test_a_blend_is_compared_with_the_plain_mean_of_the_predictions():
    world = LocalProblem(feedback="blend")
    for number in range(100):
        miss = (-1) ** number
        world.feedback(round_id=str(number), predictions={"a": miss, "b": 3 * miss}, actual=0)
    report = report_of(world)
    assert [arm.mean for arm in report.arms] == [1, 9]
    assert report.arms[0].share > 0.7
    assert report.gain.per_round == pytest.approx(4 - report.outcome)
    assert report.regret.per_round == pytest.approx(report.outcome - 1)
