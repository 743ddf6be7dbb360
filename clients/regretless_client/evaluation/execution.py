"""What `regretless-client evaluate` does with its options."""

import argparse
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from regretless_client import RegretlessError
from regretless_client.evaluation import report, totals
from regretless_client.evaluation.decisions import evaluate_fixed_policies
from regretless_client.evaluation.exact import evaluate_exactly
from regretless_client.evaluation.findings import Evaluation, EvaluationError, Note, Unsupported
from regretless_client.evaluation.learners import (
    MOST_CONTEXTUAL_ARMS,
    Learner,
    default_learners,
)
from regretless_client.evaluation.log import load
from regretless_client.evaluation.replay import Replay
from regretless_client.evaluation.source import Source, open_source
from regretless_client.history.connection import connect
from regretless_client.sim.scratch import ScratchProblems, scratch_problems
from regretless_client.sim.terminal import check_outputs, long_run, show
from regretless_client.sim.throwaway import throwaway_server


def execute(arguments: argparse.Namespace) -> Evaluation:
    check_outputs(arguments, Path(arguments.log))
    learners = [Learner.parse(label) for label in dict.fromkeys(arguments.algorithms)]
    wants_context = any(each.uses_context for each in learners)
    try:
        with open_source(arguments, wants_context=wants_context) as source:
            if not source.problem:
                print(source.reading, file=sys.stderr)
            evaluation = _evaluate(source, learners, arguments)
    except Unsupported as reason:
        evaluation = Evaluation(refusal=reason.note)
    name = Path(arguments.log).name
    show(report.as_text(name, evaluation), report.as_json(name, evaluation), arguments.json)
    if arguments.plot:
        from regretless_client.evaluation.plots import save_figure  # Matplotlib is slow to import.

        save_figure(name, evaluation, arguments.plot)
    return evaluation


def _evaluate(source: Source, learners: list[Learner], arguments: argparse.Namespace) -> Evaluation:
    reading = source.reading
    if reading.feedback != "bandit":
        if arguments.no_learners:
            raise EvaluationError("--no-learners is for logs. A table is scored on a server.")
        learners = learners or default_learners(reading.feedback, source.problem)
        with long_run("Replaying", 1) as advance, _scratch(source, arguments) as scratch:
            return evaluate_exactly(reading, learners, scratch, advance)

    metric = reading.require_metric()
    log = load(reading.rounds(), list(source.problem.arms) if source.problem else ())
    if reading.shape == "totals" or totals.are_totals(log):
        if not arguments.randomised or log.repeats.sum() > totals.MOST_ROWS:
            return totals.observed_means(log, metric)
        log = totals.as_decisions(log)
    evaluation, log = evaluate_fixed_policies(
        log, metric, randomised=arguments.randomised, empty_outcome=arguments.empty_outcome
    )
    if evaluation.refusal or arguments.no_learners:
        return evaluation

    with_context = any(log.context) and len(log.arms) <= MOST_CONTEXTUAL_ARMS
    defaults = default_learners(reading.feedback, source.problem, with_context=with_context)
    try:
        with (
            long_run("Replaying", len(learners or defaults)) as advance,
            _scratch(source, arguments) as scratch,
        ):
            replay = Replay(scratch, metric, arguments.rounds, range(arguments.seeds), advance)
            for learner in learners or defaults:
                evaluation.findings += replay.findings(log, learner)
    except RegretlessError as error:
        if learners:
            raise
        # Nobody asked for these learners, and the other figures stand without them.
        evaluation.notes.append(Note("learners_failed", f"The learners could not be run. {error}"))
    return evaluation


@contextmanager
def _scratch(source: Source, arguments: argparse.Namespace) -> Iterator[ScratchProblems]:
    # A service that holds the log may be serving traffic, so it is loaded only when asked.
    if arguments.on_service or (arguments.url and not source.problem):
        with connect(arguments) as client, scratch_problems(client) as scratch:
            yield scratch
    else:
        with throwaway_server() as client:
            yield ScratchProblems(client)  # They go with its database.
