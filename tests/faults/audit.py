"""Checking a client's record against the store: the log, each learner, and the totals."""

import math
from collections import Counter, defaultdict

from sqlalchemy import func, select

from regretless.store.tables import problems, totals
from tests.faults.fleet import opened
from tests.faults.load import ARMS, RATE, SETTINGS, outcome_of
from tests.faults.scale import COUNTS
from tests.support.api import Problem
from tests.support.server import eventually

_LEARNED = ("applied", "defaulted", "late")
_AWAITED = ("pending", "held")
# What the log must say in the end about feedback that was acknowledged in each way.
_FINAL = {
    "applied": {"applied"},
    "held": {"applied"},
    "late": {"late"},
    "duplicate": {"applied", "late"},
}


def audit(record, server):
    """Fail on any finding, and add to the run's counts."""
    found = findings(record, server)
    COUNTS.update(kind for kind, _ in found)
    COUNTS["acknowledged decisions"] += len(record.decisions)
    COUNTS["acknowledged feedbacks"] += len(record.feedback)
    COUNTS["tries that failed and were repeated"] += len(record.setbacks)
    assert record.decisions, "nothing was acknowledged"
    assert record.feedback, "nothing was acknowledged"
    assert not found, f"{len(found)} findings, such as {found[:5]}"


def findings(record, server):
    """Pairs of a kind (lost, doubled, invented, 500s or unexpected) and the evidence."""
    found = [("500s" if each["status"] == 500 else "unexpected", each) for each in record.surprises]
    for name, kind in record.kinds.items():
        problem = Problem(server.http, name)
        log = _settled_log(problem) if "deadline" in SETTINGS[kind] else problem.log()
        rows = {(name, row["decision_id"]): row for row in log}
        found += _compare("rows in the log", len(log), len(rows))
        found += _check_decisions(record, name, rows)
        found += _check_units(log)
        found += _check_feedback(record, name, rows)
        found += _check_learners(problem, kind, log)
        found += _check_totals(server, name, log)
    return found


def _settled_log(problem):
    def settled():
        log = problem.log()
        return not any(row["status"] in _AWAITED for row in log) and [log]

    return eventually(settled, 60)[0]


def _compare(what, stored, expected):
    if not math.isclose(stored, expected, rel_tol=1e-9):
        yield "lost" if stored < expected else "doubled", f"{what}: {stored}, not {expected}"


def _of(name, by_key):
    return ((key, value) for key, value in by_key.items() if key[0] == name)


def _check_decisions(record, name, rows):
    for key, replies in _of(name, record.decisions):
        row = rows.get(key, {})
        for reply in replies:
            if any(reply[field] != row.get(field) for field in ("arm", "probability")):
                yield "lost", (reply, row)
        if sum(reply["assignment"] != "repeated" for reply in replies) > 1:
            yield "doubled", replies
    unknown = rows.keys() - record.decisions.keys()
    if len(unknown) > record.orphans.count(name):
        yield "invented", unknown


def _check_units(log):
    """A unit gets a new decision only if its arm was paused or removed, which ARMS never are."""
    latest = {}
    for row in log:
        if row["unit"] and latest.get(row["unit"]) in ARMS:
            yield "doubled", row
        latest[row["unit"]] = row["arm"]


def _reported(row):
    if row["status"] == "late":
        return outcome_of(row["events"][0])
    return outcome_of(row) if row["status"] == "applied" else None


def _check_feedback(record, name, rows):
    for key, replies in _of(name, record.feedback):
        row = rows.get(key, {"status": None})
        for status, outcome in replies:
            if row["status"] not in _FINAL[status] or _reported(row) != outcome:
                yield "lost", (status, outcome, row)
        if sum(status != "duplicate" for status, _ in replies) > 1:
            yield "doubled", (key, replies)
    for key, row in rows.items():
        if _reported(row) not in (None, *record.sent.get(key, ())):
            yield "invented", row


def _check_learners(problem, kind, log):
    by_segment = defaultdict(list)
    for row in log:
        by_segment[row["segment"]] += [row] if row["status"] in _LEARNED else []
    for segment, learned in by_segment.items():
        learner = problem.get(**{"segment": segment} if segment else {})
        where = f"{problem.name}, segment {segment}"
        yield from _compare(f"learned by {where}", learner["learned"], len(learned))
        if kind == "hedge":
            sums = {arm: sum(row["losses"][arm] for row in learned) for arm in ARMS}
            weights = {arm: math.exp(-RATE * (sums[arm] - sums["a"])) for arm in ARMS}
            for arm, share in learner["distribution"].items():
                if not math.isclose(share, weights[arm] / sum(weights.values()), rel_tol=1e-9):
                    yield "invented", f"the state of {where} does not follow from its log"


def _check_totals(server, name, log):
    columns = ("decisions", "learned", "defaulted", "late", "y")
    query = (
        select(totals.c.segmented, *(func.sum(totals.c[column]) for column in columns))
        .join(problems, problems.c.id == totals.c.problem_id)
        .where(problems.c.name == name)
        .group_by(totals.c.segmented)
    )
    with opened(server) as database, database.reading() as connection:
        stored = {segmented: sums for segmented, *sums in connection.execute(query)}
    for segmented, rows in enumerate((log, [row for row in log if row["segment"]])):
        statuses = Counter(row["status"] for row in rows)
        outcomes = [outcome_of(row) for row in rows if row["status"] in _LEARNED]
        expected = (
            len(rows),
            len(outcomes),
            statuses["defaulted"] + statuses["late"],
            statuses["late"],
            sum(sum(each.values()) if isinstance(each, dict) else each for each in outcomes),
        )
        sums = stored.get(segmented, [0] * len(columns))
        for column, total, wanted in zip(columns, sums, expected, strict=True):
            yield from _compare(f"total {column} of {name}", float(total), wanted)
