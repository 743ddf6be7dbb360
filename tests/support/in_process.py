"""The rules with no database and no clock: a work made of dicts."""

import msgspec

from regretless.core.decisions.feedback import give_feedback
from regretless.core.decisions.learning import settle
from regretless.core.decisions.selecting import select
from regretless.core.problems import editing
from regretless.core.problems.description import describe
from regretless.core.problems.problem import Problem
from regretless.core.problems.segment import Segment
from regretless.core.problems.shared import is_segment
from regretless.core.schemas.declarations import Amendment, Declaration
from regretless.core.schemas.requests import FeedbackRequest, SelectRequest
from regretless.core.times import SECOND
from regretless.core.totals import Increments
from regretless.core.unit_of_work import UnitOfWork


class InMemoryUnitOfWork(UnitOfWork):
    def __init__(self):
        self.time = 0
        self.totals = Increments(0, 0)
        self.decisions, self.units, self.segments = {}, {}, {}

    def tick(self):
        self.time += 1
        return self.time

    def decision(self, problem, decision_id):
        return self.decisions.get(decision_id)

    def decision_of(self, problem, unit):
        return self.units.get(unit)

    def segment(self, problem, name):
        return self.segments.get(name) or problem.blank(name)

    def segment_count(self, problem):
        return sum(map(is_segment, self.segments))

    def add_decision(self, decision):
        self.decisions[decision.id] = self.units[decision.unit] = decision

    def update_decision(self, decision):
        self.decisions[decision.id] = decision
        if self.units.get(decision.unit, decision).id == decision.id:
            self.units[decision.unit] = decision

    def put_segment(self, problem, name, segment):
        self.segments[name] = segment

    def redefine(self, problem, definition):
        self.problem = Problem(problem.id, problem.name, problem.version + 1, definition)


class LocalProblem:
    def __init__(self, arms=("a", "b"), **settings):
        arms = list(arms) if isinstance(arms, tuple | str) else arms
        subject = {} if "parameters" in settings else {"arms": arms}
        self.work = InMemoryUnitOfWork()
        definition = editing.declare(None, Declaration(**subject, **settings), "00" * 32)
        self.work.problem = Problem(1, "p", 1, definition)

    @property
    def problem(self):
        return self.work.problem

    def patch(self, **changes):
        self.work.redefine(self.problem, editing.amend(self.problem, Amendment(**changes)))

    def select(self, **fields):
        request = SelectRequest(problem="p", **fields)
        reply = select(self.work, self.problem, request, f"minted-{len(self.work.decisions)}")
        return msgspec.json.decode(msgspec.json.encode(reply))

    def feedback(self, decision=None, **fields):
        named = {"decision_id": decision["decision_id"]} if decision else {}
        return give_feedback(
            self.work, self.problem, FeedbackRequest(problem="p", **named, **fields)
        )

    def wait(self, seconds):
        self.work.time += round(seconds * SECOND)
        for decision in self.work.decisions.values():
            if decision.due is not None and decision.due <= self.work.time:
                settle(self.work, self.problem, decision)

    def shares(self, segment=None):
        return describe(self.work, self.problem, segment).distribution

    def learned(self):
        return describe(self.work, self.problem, None).learned

    def recommended(self, segment=None):
        return describe(self.work, self.problem, segment).recommended

    @property
    def learner(self):
        return self.problem.learner

    @property
    def state(self):
        """Of the learner for requests with no segment."""
        return self.problem.state_of(self.work.segment(self.problem, ""))

    @state.setter
    def state(self, state):
        self.work.segments[""] = Segment(self.learned(), self.problem.unlearned.layout, state)
