import numpy as np
import pytest

from regretless.core.errors import Refusal
from regretless.learners.codec import encode_state
from regretless.learners.common.vocabulary import MAX_COLUMNS, Vocabulary, terms
from regretless.learners.structured.contextual import MAX_ARMS
from tests.learners.tables import (
    build,
    changes,
    import_round,
    noisy,
    play,
    shares,
    trained,
)
from tests.support.play import regret

CONTEXTUAL = "contextual/bandit"
SIDES = np.random.default_rng(0).integers(2, size=600).tolist()
TABLE = noisy([0.0, 0.0], 600) + np.array([[0.2, 0.6], [0.6, 0.2]])[SIDES]
"""The arm with the request's side is the better one."""


def follows_the_side(problem, context):
    return all(shares(problem, context(side, 600))[side] > 0.9 for side in (0, 1))


@pytest.mark.parametrize(
    "context",
    [
        lambda side, t: {"x": float(side)},
        lambda side, t: {"x": 1.7e9 + 60 * side},
        lambda side, t: {"x": 1e-12 * side, "time": 1.7e9 + t},
        lambda side, t: {"x": 1e30 * side},
        lambda side, t: {"country": ["de", "fr"][side]},
        lambda side, t: {"beta": 1.0} if side else None,
        lambda side, t: {"x": 1e15 if t in (0, 50) else float(side)},
        lambda side, t: {"x": float(side)} if t > 300 else {},
        lambda side, t: {"x": "none" if side else 3.0},
    ],
    ids=["flag", "offset", "tiny", "huge", "text", "absent", "outliers", "late", "mixed"],
)
def test_learns_from_any_kind_of_context(context):
    problem = build(CONTEXTUAL, 2)
    play(problem, TABLE, context=lambda t: context(SIDES[t], t))
    assert follows_the_side(problem, context)


@pytest.mark.parametrize(
    ("missing", "chance", "spread"),
    [({}, 0.5, 10), ({"age": None}, 0.1, 10), ({}, 0.8, 10), ({"age": None}, 0.1, 0)],
)
def test_learns_from_a_number_being_missing(missing, chance, spread):
    rng, problem = np.random.default_rng(0), build(CONTEXTUAL, 2)
    is_missing, ages = rng.random(800) < chance, rng.normal(40, spread, 800).tolist()
    table = noisy([0.0, 0.0], 800) + np.where(is_missing[:, None], [0.6, 0.2], [0.2, 0.6])
    play(problem, table, context=lambda t: missing if is_missing[t] else {"age": ages[t]})
    assert shares(problem)[1] > 0.9
    for age in 40 - spread, 40, 40 + spread:
        assert shares(problem, {"age": float(age)})[0] > 0.9


def test_learns_from_a_usual_string_being_missing():
    is_missing = np.arange(800) % 10 == 0
    table = noisy([0.0, 0.0], 800) + np.where(is_missing[:, None], [0.6, 0.2], [0.2, 0.6])
    problem = build(CONTEXTUAL, 2)
    play(problem, table, context=lambda t: {} if is_missing[t] else {"plan": "free"})
    assert shares(problem)[1] > 0.9 < shares(problem, {"plan": "free"})[0]


def test_a_number_that_is_always_there_takes_one_column():
    problem = trained(
        build(CONTEXTUAL, 2), TABLE[:30], context=lambda t: {"x": t, "y": "ab"[t % 2]}
    )
    assert len(problem.state.vocabulary.columns) == 3


def test_the_flags_of_many_sparse_numbers_fit_in_the_columns():
    def context(t):
        return {f"word{(t // 10 * 200 + k) % 1200}": float(t) for k in range(256)}

    problem = trained(build(CONTEXTUAL, 2), TABLE[:100], context=context)
    assert len(problem.state.vocabulary.columns) == MAX_COLUMNS
    assert shares(problem, context(0)).sum() == pytest.approx(1)


def test_a_flood_of_strings_neither_grows_the_state_nor_hides_the_signal():
    def context(side, t):
        return {"country": ["de", "fr"][side]} | {f"id{k}": f"{t}" * 66 for k in range(8)}

    problem = build(CONTEXTUAL, 2)
    play(problem, TABLE, context=lambda t: context(SIDES[t], t))
    assert len(problem.state.vocabulary.columns) == MAX_COLUMNS
    assert len(encode_state(problem.state)) < 200_000
    assert follows_the_side(problem, context)


def test_numbers_are_standardised_without_their_extremes():
    values, vocabulary = np.random.default_rng(0).normal(50, 4, 300), Vocabulary.empty()
    for value in values:
        present = terms({"x": value})
        vocabulary = vocabulary.admit(present)[0].after(present)
    inner = np.sort(values)[3:-3]
    assert vocabulary.encode(terms({"x": 55.0}))[1] == pytest.approx(
        [(55 - inner.mean()) / inner.std()]
    )


def test_uneven_history_without_probabilities_warms_it():
    problem = build(CONTEXTUAL, 2)
    for t, side in enumerate(SIDES):
        arm = int(t % 5 == 0)
        import_round(problem, arm=str(arm), loss=TABLE.item(t, arm), context={"x": float(side)})
    assert follows_the_side(problem, lambda side, t: {"x": float(side)})


def test_exploration_sends_more_traffic_to_the_worse_arm():
    usual, eager = (build(CONTEXTUAL, 2, exploration=e) for e in (1.0, 10.0))
    eager.state = trained(usual, noisy([0.2, 0.6], 200)).state
    assert shares(eager)[1] > 5 * shares(usual)[1]


def test_too_many_arms_are_refused():
    with pytest.raises(Refusal, match=f"at most {MAX_ARMS}"):
        build(CONTEXTUAL, MAX_ARMS + 1)


@pytest.mark.slow
def test_makes_fewer_mistakes_on_digits_than_vowpal_wabbit():
    pytest.importorskip("vowpalwabbit")
    from benchmarks.structured.digits import IMAGES, Digits, vowpal_wabbit_mistakes

    ours = sum(regret(Digits(), IMAGES, seed) for seed in range(3))
    assert ours < sum(vowpal_wabbit_mistakes(IMAGES, seed, 10, -1) for seed in range(3))


def test_an_arm_that_becomes_eligible_late_is_found_when_there_is_little_noise():
    problem, table = build(CONTEXTUAL, 4), noisy([100, 200, 300, 50], 1500, deviation=1)
    play(problem, table, eligible=lambda t: range(3 if t < 1200 else 4))
    assert shares(problem)[3] > 0.9


@pytest.mark.parametrize(
    ("world", "seed"), [(5, 5), (7, 1), (7, 7), *zip(range(5), range(5), strict=True)]
)
def test_does_not_settle_for_the_second_best_when_there_is_little_noise(world, seed):
    means = np.random.default_rng(world).permutation(np.linspace(100, 300, 12))
    problem = build(CONTEXTUAL, 12, seed=seed)
    play(problem, noisy(means, 600, deviation=1))
    assert shares(problem).argmax() == means.argmin()
    assert changes(problem) == 0
