"""Fetching what a transaction's commands will read, with a few statements for all of them."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import islice

from regretless.core.decisions.knowledge import names_read_for
from regretless.core.decisions.records import Decision
from regretless.core.decisions.units import EARLIER_DECISIONS, earlier_id
from regretless.engine import costs
from regretless.engine.commands import Command
from regretless.engine.fair_shares import Queues
from regretless.engine.unit_of_work import DatabaseUnitOfWork


def prefetch(work: DatabaseUnitOfWork, commands: Sequence[Command], by_problem: Queues) -> None:
    """`by_problem` has the places in `commands` of those that may run."""
    rows, decisions = work.problems.rows, work.decisions
    known = []
    for name in by_problem.keys() & rows.keys():
        # With many arms, few commands will fit, and their decisions may be large.
        most = int(costs.TRANSACTION / (1 + work.problems.arm_count(name) / costs.ARMS_PER_UNIT))
        known += [(commands[place], rows[name]) for place in islice(by_problem[name], most)]
    decisions.fetch((row.id, each.decision_id) for each, row in known if each.decision_id)
    decisions.fetch_units((row.id, each.unit) for each, row in known if each.unit)

    segments, of_units = defaultdict[str, set[str]](set), []
    for command, row in known:
        decision = None
        if command.locks and command.decision_id:
            decision = decisions.by_id[row.id, command.decision_id]
        elif command.locks and command.unit:
            decision = decisions.by_unit[row.id, command.unit]
            of_units.append((decision, command.occurred))
        segments[row.name].add(decision.segment if decision else command.segment or "")
    learners = []
    for name, names in segments.items():
        row, problem = rows[name], work.problems.cached(name)
        read = names_read_for(problem, names, row.segments) if problem else names
        learners += [(row.id, row.generation, each) for each in read]
    work.learners.fetch(learners)
    _fetch_earlier(work, of_units)


def _fetch_earlier(
    work: DatabaseUnitOfWork, latest: list[tuple[Decision | None, int | None]]
) -> None:
    """Feedback by unit may be for an earlier decision, or a retry of one that went there.

    Each decision comes with the time at which its feedback occurred, if that was given.
    """
    for _ in range(EARLIER_DECISIONS):
        wanted = [
            ((each.problem_id, earlier), occurred)
            for each, occurred in latest
            if each and (earlier := earlier_id(each, work.time, occurred))
        ]
        if not wanted:
            return
        work.decisions.fetch(key for key, _ in wanted)
        latest = [(work.decisions.by_id[key], occurred) for key, occurred in wanted]
