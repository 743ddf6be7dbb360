"""No problem can keep another's commands out of the queue, or out of the next transaction."""

import asyncio

import pytest

from regretless.core import limits
from regretless.core.errors import Refusal
from regretless.engine import costs
from regretless.engine.commands import Command
from regretless.engine.committer import Committer
from regretless.engine.submission import Submission
from regretless.engine.submission_queue import SubmissionQueue


def test_a_crowd_for_one_problem_does_not_hide_another_problems_caller():
    queue = SubmissionQueue()
    submissions = [
        Submission([Command(name)], None) for name in ["crowded"] * 3 * costs.COMMANDS + ["quiet"]
    ]
    for submission in submissions:
        queue.add(submission)
    turn = list(queue.take(costs.COMMANDS))
    assert turn == [*submissions[: costs.COMMANDS - 1], submissions[-1]]
    assert list(queue) == submissions[costs.COMMANDS - 1 : -1]


def test_large_replies_grow_one_at_a_time_and_hold_up_no_other_problem():
    queue = SubmissionQueue()
    names = ("wide", "wide", "also-wide", "narrow")
    unstarted, oldest_large, later_large, other = batches = [
        Submission([Command(name)] * 101, None) for name in names
    ]
    for batch in (oldest_large, later_large):
        batch.accept([bytes(3 * limits.MB)])
    for batch in batches:
        queue.add(batch)
    assert queue.take(costs.COMMANDS) == {
        unstarted: 1,
        oldest_large: 100,
        later_large: 1,
        other: 101,
    }


def test_it_is_the_problem_that_holds_the_queue_that_is_turned_away():
    async def fill():
        committer, batch = Committer(transactor=None), limits.BATCH_ITEMS
        for size in (batch, 100):
            with pytest.raises(Refusal, match="queue is full"):  # noqa: PT012
                for _ in range(1_000):
                    committer.submit([Command("greedy")] * size)
        assert not committer.submit([Command("other")] * batch).done()
        assert not committer.submit([Command("greedy")]).done()

    asyncio.run(fill())
