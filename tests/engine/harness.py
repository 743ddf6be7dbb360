"""The group commit on a real database, called directly, with a clock that the test moves."""

import json

from regretless.core.errors import Refusal
from regretless.core.problems.shared import is_segment
from regretless.core.schemas.declarations import Declaration, RelearnRequest
from regretless.core.schemas.requests import FeedbackRequest, SelectRequest
from regretless.core.times import DAY
from regretless.engine.attempt import DEFERRED, Part
from regretless.engine.commands import BeginRelearn, Command, Declare, Describe, Feedback, Select
from regretless.engine.relearning import Advance
from regretless.engine.transaction import Transactor
from regretless.store import totals, views
from regretless.store.database import Database
from regretless.store.migrate import migrate


class Harness(Database):
    def __init__(self, url):
        super().__init__(url)
        self.time = 20_000 * DAY
        migrate(self)
        self.restart()

    def now(self, connection):
        return self.time

    def restart(self):
        self.transactor = Transactor(self)

    def commit(self, *commands):
        """In as many transactions as they need."""
        results, waiting = [None] * len(commands), dict(enumerate(commands))
        while waiting:
            (part,) = self.transactor.commit([Part(list(waiting.values()), reply_bytes_left=10**9)])
            for place, result in zip(list(waiting), part, strict=True):
                if isinstance(result, Command):
                    waiting[place] = result
                elif result is not DEFERRED:
                    results[place] = result
                    del waiting[place]
        return [json.loads(each) if isinstance(each, bytes) else each for each in results]

    def once(self, *commands):
        """One transaction, with each command as a caller of its own."""
        results = self.transactor.commit(
            [Part([each], reply_bytes_left=10**9) for each in commands]
        )
        return [result for (result,) in results]

    def call(self, command):
        (result,) = self.commit(command)
        if isinstance(result, Refusal):
            raise result
        return result

    def declare(self, name, arms=("a", "b"), **settings):
        arms = arms if isinstance(arms, dict) else list(arms)
        subject = {} if "parameters" in settings else {"arms": arms}
        self.call(Declare(name, request=Declaration(**subject, **settings)))

    def describe(self, name, segment=None):
        return self.call(Describe(name, segment=segment))

    def begin_relearn(self, name, **body):
        with self.reading() as connection:
            expected = totals.decisions_counted(connection, views.problem_row(connection, name).id)
        request = RelearnRequest.model_validate(body)
        return self.call(BeginRelearn(name, request=request, expected=expected))

    def advance(self, name, most):
        """One transaction of a relearn, over at most that many decisions. Whether more is left."""
        (rest,) = self.once(Advance(name, most=most))
        assert not isinstance(rest, Refusal), rest
        return rest is not None

    def finish_relearn(self, name):
        self.call(Advance(name))
        return self.describe(name).relearned

    def relearn(self, name, **body):
        self.begin_relearn(name, **body)
        return self.finish_relearn(name)

    def learners(self):
        """Each stored segment with what it has learned, without the states that they share."""
        rows = self.sql("SELECT segment, learned FROM learners")
        return sorted(tuple(row) for row in rows if not row[0] or is_segment(row[0]))

    def sql(self, statement):
        with self.writing() as connection:
            result = connection.exec_driver_sql(statement)
            return result.all() if result.returns_rows else None


def select(problem, **fields):
    return Select.of(SelectRequest(problem=problem, **fields))


def feedback(problem, **fields):
    return Feedback.of(FeedbackRequest(problem=problem, **fields))
