"""Evaluates a log of single decisions: checks it, then scores the fixed policies."""

import numpy as np

from regretless_client.evaluation.assignment import in_order, usable_rows, with_probabilities
from regretless_client.evaluation.findings import Evaluation, Note, Unsupported
from regretless_client.evaluation.log import Log
from regretless_client.evaluation.missing import with_outcomes
from regretless_client.evaluation.policies import Scorer
from regretless_client.evaluation.weighting import Extremes

_HEAVY_TAIL = 0.25
"""The share of the outcomes' variance in one row, from which a note warns of it."""


def evaluate_fixed_policies(
    log: Log, metric: str, *, randomised: bool = False, empty_outcome: str | None = None
) -> tuple[Evaluation, Log]:
    """Also returns the rows that the figures stand on, in order and with their probabilities."""
    evaluation = Evaluation(rows=len(log), measure=metric, higher_is_better=metric == "reward")
    note = evaluation.notes.append
    try:
        log = usable_rows(log, note)
        if not len(log):
            raise Unsupported("no_rows", "The log has no decisions.")
        log = in_order(log, note, randomised=randomised)
        try:
            log = with_probabilities(log, note, randomised=randomised)
        except Unsupported as reason:  # The logged policy's own mean needs no probabilities.
            evaluation.refusal = reason.note
        log = with_outcomes(log, note, empty_outcome)
        _check_outcomes(log, evaluation)
    except Unsupported as reason:
        evaluation.refusal = evaluation.refusal or reason.note
        return evaluation, log

    scorer = Scorer(log, Extremes.of(log.outcome))
    evaluation.rows = len(log)
    evaluation.findings.append(scorer.logged_policy())
    if evaluation.refusal:
        return evaluation, log
    evaluation.findings += [scorer.even_split(), *scorer.arms()]
    if (log.chances[log.plays > 0] < len(log)).any():
        note(
            Note(
                "not_always_eligible",
                "Some arms were not always eligible. Each arm's figures are for the rows in which "
                "it was, so compare arms by their difference from the logged policy.",
            )
        )
    if not log.plays.all():
        note(
            Note(
                "arms_never_played", "The learners are not offered the arms that were never played."
            )
        )
    if not any(arm.mean for arm in evaluation.ranked_arms()):
        evaluation.refusal = Note("no_arm_covered", "No arm was tried often and steadily enough.")
    return evaluation, log


def _check_outcomes(log: Log, evaluation: Evaluation) -> None:
    outcomes = log.outcome[~np.isnan(log.outcome)]
    if outcomes.min() == outcomes.max():
        raise Unsupported(
            "constant_outcome",
            f"Every outcome is {outcomes[0]:g}, so nothing tells the arms apart. A log needs every "
            "decision, whether it went well or badly.",
        )
    squares = (outcomes - outcomes.mean()) ** 2
    if (
        len(np.unique(outcomes)) > 2
        and len(outcomes) >= 100
        and squares.max() > _HEAVY_TAIL * squares.sum()
    ):
        evaluation.notes.append(
            Note(
                "heavy_tail",
                f"One outcome, {outcomes[squares.argmax()]:,g}, makes up "
                f"{squares.max() / squares.sum():.0%} of the variance. The means turn on a few "
                "such rows, so go by the intervals.",
            )
        )
