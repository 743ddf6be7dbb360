"""Rows that have no outcome."""

from collections.abc import Callable
from dataclasses import replace
from statistics import NormalDist

import numpy as np

from regretless_client.evaluation.assignment import FALSE_ALARMS
from regretless_client.evaluation.findings import Note, Unsupported
from regretless_client.evaluation.log import Log

MOST_MISSING = 0.1


def with_outcomes(log: Log, note: Callable[[Note], None], empty_outcome: str | None) -> Log:
    """Fill in or drop the missing outcomes. Those that may hide a difference stay, as NaN.

    `empty_outcome` is what the user says of them: "zero" or "skip".
    """
    if void := np.count_nonzero(log.is_void):
        note(Note("void_left_out", f"Void decisions are left out: {void:,}."))
        log = log[~log.is_void]
    answered = np.flatnonzero(~np.isnan(log.outcome))
    if not len(answered):
        raise Unsupported("no_outcomes", "No row has an outcome.")
    # The newest decisions are still waiting. Leaving out all of them favours no arm.
    if waiting := len(log) - 1 - answered[-1]:
        detail = f"The newest rows await an outcome, and are left out: {waiting:,}."
        note(Note("outcomes_pending", detail))
        log = log[:-waiting]
    absent = np.isnan(log.outcome)
    if not absent.any():
        return log

    count = f"{absent.sum():,} of {len(log):,} rows ({absent.mean():.1%}) have no outcome"
    if empty_outcome == "zero":
        note(Note("outcomes_filled", f"{count}, and count as 0."))
        return replace(log, outcome=np.where(absent, 0, log.outcome))
    if not empty_outcome and absent.mean() > MOST_MISSING:
        raise Unsupported(
            "outcomes_missing",
            f"{count}. If that means no click or no sale, pass --empty-outcome zero. If they were "
            "lost whatever their value, pass --empty-outcome skip.",
        )
    if (arm := _arm_missing_most(log)) is None:
        note(Note("outcomes_skipped", f"{count}. They are left out, as if lost by chance."))
        return log[~absent]
    detail = (
        f"{count}, and {arm!r} has more than its share of them. They may be its failures, so the "
        "intervals allow for any value."
    )
    note(Note("outcomes_uneven", detail))
    return log


def _arm_missing_most(log: Log) -> str | None:
    """The arm that lacks outcomes clearly more often than the others, by a likelihood ratio."""
    absent = np.isnan(log.outcome)
    lacking = np.bincount(log.arm[absent], minlength=len(log.arms))
    own = np.array([lacking, log.plays - lacking])
    totals = own.sum(axis=1, keepdims=True)
    observed = np.array([own, totals - own])
    expected = observed.sum(axis=1, keepdims=True) * totals / len(log)
    ratios = np.divide(observed, expected, out=np.ones(observed.shape), where=observed > 0)
    deviance = 2 * (observed * np.log(ratios)).sum(axis=(0, 1)) * (ratios[0, 0] > 1) * (lacking > 0)
    is_clear = deviance.max() > NormalDist().inv_cdf(FALSE_ALARMS / len(log.arms)) ** 2
    return log.arms[deviance.argmax()] if is_clear else None
