"""How the arms were assigned: the probabilities to weight by, and whether the rows bear them out.

If the probabilities are right, an arm's weights 1/p add up to the rows in which it was eligible,
in every part of the log that can be told apart before the choice. An excess proves them wrong.
A shortfall may only mean that a rare choice never came up, so it widens that arm's interval.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import pairwise
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from regretless_client.evaluation.findings import Note, Unsupported
from regretless_client.evaluation.log import Log
from regretless_client.evaluation.randomness import generator
from regretless_client.evaluation.weighting import ROUNDING
from regretless_client.sim.regret import Floats

FALSE_ALARMS = 1e-3
"""The most often that each of the two checks rejects a sound log."""
_MOST_REPEATED = 0.1
"""The share of rows that may reuse a draw. At worst, the intervals are then 10% too narrow."""
_PERIODS = (2, 10)
_COMMONEST = 20
_CONTEXT_ROWS = 20_000
_NEEDS_CHANCE = "An arm's mean may then reflect who got it and when, and not the arm."


def in_order(log: Log, note: Callable[[Note], None], *, randomised: bool) -> Log:
    """The rows as they happened, since a learner must not see a pattern that sorting made."""
    shuffled = generator("order").permutation(len(log))
    if not np.isnan(log.time).any():
        return log[shuffled[np.argsort(log.time[shuffled], kind="stable")]]
    outcomes = np.diff(log.outcome[~np.isnan(log.outcome)])
    by_outcome = outcomes.any() and ((outcomes >= 0).all() or (outcomes <= 0).all())
    by_arm = 0 < np.count_nonzero(np.diff(log.arm)) < np.count_nonzero(log.plays)
    # With no probabilities, one arm after another may be just what happened.
    if by_arm and np.isnan(log.probability).all() and not randomised:
        return log
    if not (by_arm or by_outcome):
        return log
    key = "arm" if by_arm else "outcome"
    note(Note("shuffled", f"The rows are sorted by {key}, with no times, so they were shuffled."))
    return log[shuffled]


def usable_rows(log: Log, note: Callable[[Note], None]) -> Log:
    """Without imported history among live decisions, or trials of an arm that was not eligible."""
    has_probability = ~np.isnan(log.probability)
    usable = log.offers[log.offer, log.arm] & (has_probability | ~has_probability.any())
    if left_out := np.count_nonzero(~usable):
        detail = f"Rows with no probability, or an ineligible arm, are left out: {left_out:,}."
        note(Note("rows_left_out", detail))
    return log[usable]


def with_probabilities(log: Log, note: Callable[[Note], None], *, randomised: bool) -> Log:
    """Check the probabilities, or supply them if there are none. Raises `Unsupported`."""
    if np.count_nonzero(log.plays) < 2:
        raise Unsupported("one_arm", "Only one arm was played, so there is nothing to compare.")
    if np.isnan(log.probability).all():
        return _fixed_split(log, note) if randomised else _even_split(log, note)
    if (log.probability == 1).all():
        raise Unsupported(
            "no_randomness",
            f"Every probability is 1, so no arm was chosen by chance. {_NEEDS_CHANCE}",
        )
    if evidence := _contradiction(log, ROUNDING):
        raise Unsupported(
            "wrong_probabilities",
            f"The probabilities disagree with the rows: {evidence}. Each must be the chance that "
            "the row's own arm had in a fresh draw, and no rows may be dropped or repeated.",
        )
    return log


def _even_split(log: Log, note: Callable[[Note], None]) -> Log:
    log = replace(log, offers=log.offers & (log.plays > 0))
    log = replace(log, probability=log.even_probability)
    if evidence := _contradiction(log, 0):
        raise Unsupported(
            "no_probabilities",
            f"The log has no probabilities, and is not an even random split: {evidence}. "
            f"{_NEEDS_CHANCE} Name the probabilities with --probability-column, or pass "
            "--randomised if you know that the arms were drawn at random in fixed shares.",
        )
    note(
        Note(
            "assumed_even_split",
            "The log has no probabilities. Its counts fit an even random split throughout, so one "
            "is assumed. If a rule chose the arms, the figures do not hold. To check a column "
            "that such a rule may have used, name it with --context-column.",
        )
    )
    return log


def _fixed_split(log: Log, note: Callable[[Note], None]) -> Log:
    # An arm's share is among the eligible ones. This iteration finds the likeliest shares.
    uses = np.bincount(log.offer, minlength=len(log.offers))
    offers, shares = log.offers[uses > 0], log.plays.astype(float)
    for _ in range(100 if len(offers) > 1 else 0):
        shares = log.plays / np.maximum((uses[uses > 0] / (offers @ shares)) @ offers, 1e-300)
    log = replace(log, probability=shares[log.arm] / (log.offers @ shares)[log.offer])
    if evidence := _contradiction(log, 0):
        raise Unsupported(
            "split_not_fixed",
            f"The arms were not drawn at random in fixed shares: {evidence}. {_NEEDS_CHANCE} "
            "Evaluate a part of the log in which the split did not change.",
        )
    note(
        Note(
            "assumed_fixed_split", "The arms' shares of the rows are taken as their probabilities."
        )
    )
    return log


def _contradiction(log: Log, tolerance: float) -> str | None:
    """In words, the first sign that the arms were not drawn with these probabilities."""
    parts = list(_parts(log))
    threshold = -NormalDist().inv_cdf(FALSE_ALARMS / (len(parts) * len(log.arms)))
    for where, part in parts:
        weights = 1 / part.probability
        totals, variances = (
            np.bincount(part.arm, each, len(log.arms))
            for each in (weights, weights * (weights - 1))
        )
        scores = _excess(totals, variances, part.chances * (1 + tolerance))
        if scores.max() > threshold:
            arm = int(scores.argmax())
            expected = part.plays[arm] * part.chances[arm] / totals[arm]
            return (
                f"{log.arms[arm]!r} has {part.plays[arm]:,} of the {len(part):,} rows{where}, "
                f"where about {expected:,.0f} would be expected"
            )
    return _stickiness(log)


def _stickiness(log: Log) -> str | None:
    """Rows that share one draw, as a user's may, are worth less than the intervals assume."""
    repeats = log.arm[1:] == log.arm[:-1]
    weights = repeats / log.probability[1:]
    score = _excess(weights.sum(), weights @ (weights - 1), len(weights) * (1 + ROUNDING))
    if score < -NormalDist().inv_cdf(FALSE_ALARMS):
        return None
    seen, expected = repeats.mean(), repeats.mean() / weights.mean()
    if seen - expected < _MOST_REPEATED * (1 - expected):
        return None
    return f"{seen:.0%} of rows repeat the arm before them, where {expected:.0%} would be expected"


def _excess(total: ArrayLike, variance: ArrayLike, expected: ArrayLike) -> Floats:
    """In standard errors."""
    excess: Floats = np.subtract(total, expected) / np.sqrt(np.add(variance, 1))
    return excess


def _parts(log: Log) -> Iterator[tuple[str, Log]]:
    """The whole log, its periods, and its commonest segments and contexts."""
    yield "", log
    for periods in _PERIODS:
        edges = np.linspace(0, len(log), periods + 1).astype(int)
        for start, end in pairwise(edges):
            yield f" from {start + 1:,} to {end:,} in order of time", log[start:end]
    if len(log.segments) > 1:
        for segment in np.argsort(-np.bincount(log.segment))[:_COMMONEST]:
            yield f" of segment {log.segments[segment]!r}", log[log.segment == segment]
    if any(log.context):
        yield from _parts_by_context(log.sample(_CONTEXT_ROWS))


def _parts_by_context(log: Log) -> Iterator[tuple[str, Log]]:
    contexts = [log.context_of(row) for row in range(len(log))]
    for name, _ in Counter(name for context in contexts for name in context).most_common(
        _COMMONEST
    ):
        values = [context.get(name) for context in contexts]
        texts = Counter(value for value in values if isinstance(value, str))
        for text, _ in texts.most_common(_COMMONEST):
            yield (
                f" checked with {name} = {text!r}",
                log[np.array([value == text for value in values])],
            )
        numbers = np.array(
            [value if isinstance(value, int | float) else np.nan for value in values], float
        )
        if not np.isnan(numbers).all():
            middle = np.nanmedian(numbers)
            yield f" checked with {name} < {middle:g}", log[numbers < middle]
            yield f" checked with {name} > {middle:g}", log[numbers > middle]
