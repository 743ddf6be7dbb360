"""Imports the service's own export: every record becomes the decision that it was."""

import pickle
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta
from typing import Any

from regretless_client import BatchError, Client, Problem, RegretlessError
from regretless_client._replies import Json
from regretless_client.history.exported_log import ExportedLog
from regretless_client.history.importer import Target
from regretless_client.history.progress import progress
from regretless_client.history.restore_target import RestoreTarget
from regretless_client.tables import Export

_BATCH_ROWS = 2_000
_BATCH_BYTES = 2_000_000
_POLL_SECONDS = 0.1
_REMARKS = {
    "held": "Decisions that had no final outcome yet, which are logged as waiting",
    "late": "Void decisions, which are logged and not learned",
    "feedback_conflict": "Decisions that already have another outcome here, which they keep",
}

_Batch = list[tuple[int, Json]]


def restore(
    client: Client, export: Export, asked: Target, segment: str | None, is_dry_run: bool
) -> None:
    """`segment` is for the records that have none."""
    name, problem = asked.name, asked.problem
    with closing(ExportedLog(export, segment)) as log:
        target = RestoreTarget(client, log, name, problem, asked.add_arms)
        feedback = target.settings["feedback"]
        new = "" if problem else "new "
        print(f"Checked {log.rows:,} records of {feedback} feedback for {new}problem {name!r}.")
        if log.damaged:
            print(f"Records of damaged decisions, which are left out: {log.damaged:,}.")
        if not (problem or log.logged_settings):
            print("The file does not have its problem's settings, so the new one gets defaults.")
        since, skipped = _not_expired(client, log, problem, asked.treat_as == "new")
        if is_dry_run:
            return
        with target.prepared():
            counts = _send(client, log, target, since, log.rows - skipped)
        print(f"Imported {counts['applied']:,} rounds; {counts['duplicate']:,} were already there.")
        for status, what in _REMARKS.items():
            if counts[status]:
                print(f"{what}: {counts[status]:,}.")
        if counts["duplicate"] or skipped:
            _relearn_if_forgotten(client, log, name)


def _not_expired(
    client: Client, log: ExportedLog, problem: Problem | None, is_new: bool
) -> tuple[float, int]:
    """From when on records are sent, and how many are older.

    Retention deletes ids, but reports go on counting those decisions, and would count them twice.
    """
    if problem and (days := problem.details["retention_days"]) and not is_new:
        kept_from = time.time() - timedelta(days=days).total_seconds()
        older, first, last = log.older_than(kept_from)
        if older:
            start, end = (datetime.fromtimestamp(each, UTC) for each in (first, last + 0.001))
            if client.report(problem.name, start=start, end=end)["counts"]["decisions"]:
                print(
                    f"Records from before retention_days, which are left out: {older:,}. The "
                    "problem has counted decisions of that time. If these are others, pass "
                    "--treat-as new."
                )
                return kept_from, older
    return float("-inf"), 0


def _send(
    client: Client, log: ExportedLog, target: RestoreTarget, since: float, rows: int
) -> Counter[str]:
    """Returns how many rounds ended with each status."""
    counts: Counter[str] = Counter()

    def send(batch: _Batch) -> None:
        try:
            results: Any = client.restore_batch(target.name, (record for _, record in batch))
        except BatchError as failure:
            results = failure.results
        for (line, record), result in zip(batch, results, strict=True):
            status = result.code if isinstance(result, RegretlessError) else result.status
            if isinstance(result, RegretlessError) and status != "feedback_conflict":
                cause = f"{result} The import stopped. Running it again skips what was stored"
                raise log.export.error(line, cause) from result
            is_waiting = record["status"] in ("pending", "held")
            counts["held" if is_waiting else status] += record.get("count") or 1

    done = 0
    sending: Future[None] | None = None
    # One batch is read while the service works on the one before it.
    with ThreadPoolExecutor(1) as pool, progress(rows) as show:
        for batch in _batches(log.in_order(target.wait, since)):
            if sending:
                sending.result()
                show(done)
            sending, done = pool.submit(send, batch), done + len(batch)
        if sending:
            sending.result()
            show(done)
    return counts


def _batches(rows: Iterator[tuple[int, bytes]]) -> Iterator[_Batch]:
    batch: _Batch = []
    size = 0
    for line, record in rows:
        batch.append((line, pickle.loads(record)))
        size += len(record)
        if len(batch) == _BATCH_ROWS or size > _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _relearn_if_forgotten(client: Client, log: ExportedLog, name: str) -> None:
    """A reset keeps the log, so sending it again teaches nothing. Relearning does."""
    problem = client.get_problem(name)
    learned = {None: problem.learned} | {
        each.segment: each.learned for each in client.list_segments(name)
    }
    if all(learned.get(segment, 0) >= rounds for segment, rounds in log.learned.items()):
        return
    if problem.details["retention_days"] and any(learned.values()):
        print(
            f"Problem {name!r} has forgotten some of them. POST /problems/{name}/relearn would "
            "bring them back, but would lose what it has learned from before retention_days."
        )
        return
    print(f"Problem {name!r} had forgotten some of them. Relearning its whole log.", flush=True)
    problem = client.relearn_problem(name)
    while problem.relearning:
        time.sleep(_POLL_SECONDS)
        problem = client.get_problem(name)
    if done := problem.relearned:
        print(" ".join([f"Relearned {done['learned']:,} rounds.", *done["notes"]]))
