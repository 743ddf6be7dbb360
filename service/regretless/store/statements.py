"""The statements of the group commit, built once."""

from sqlalchemy import BigInteger, Text, bindparam, case, column, literal_column, select

from regretless.core.decision import Decision
from regretless.core.totals import SUM_FIELDS
from regretless.store.bulk import Read, columns_of, inserting, matching, updating
from regretless.store.dialects import Dialect
from regretless.store.rows import LearnerRow, ProblemRow
from regretless.store.tables import decisions, learners, problems, totals

_EMPTY = literal_column("''", Text)
_CACHED = column("cached", BigInteger)


class Statements:
    def __init__(self, dialect: Dialect) -> None:
        names = dialect.unpack([problems.c.name])
        lock = (
            select(problems.c.name)
            .where(problems.c.name.in_(select(names.c.name)))
            .with_for_update(skip_locked=True, key_share=True)
        )
        # Keys: (name,). Never waiting means no deadlock, and no stall behind one problem.
        self.lock_problems = Read(dialect, lock, tuple[str])

        # Keys: (name, cached version).
        given = dialect.unpack([problems.c.name, _CACHED])
        roster = case((problems.c.version == given.c.cached, _EMPTY), else_=problems.c.roster)
        query = select(*problems.c[:-1], roster).where(matching(problems, given, ["name"]))
        self.read_problems = Read(dialect, query, ProblemRow)

        # Keys: (problem id, generation, segment, cached version).
        key = learners.primary_key.columns.keys()
        given = dialect.unpack([*columns_of(learners, key), _CACHED])
        state = case((learners.c.version == given.c.cached, _EMPTY), else_=learners.c.state)
        query = select(*learners.c[:-1], state).where(matching(learners, given, key))
        self.read_learners = Read(dialect, query, LearnerRow)

        key = ["problem_id", "id"]
        given = dialect.unpack(columns_of(decisions, key))
        query = select(decisions).where(matching(decisions, given, key))
        self.read_decisions = Read(dialect, query, Decision)

        key = ["problem_id", "unit"]
        given = dialect.unpack(columns_of(decisions, key))
        is_sticky = decisions.c.sticky == literal_column("1")
        query = select(decisions).where(matching(decisions, given, key), is_sticky)
        self.read_units = Read(dialect, query, Decision)

        query = (
            select(decisions)
            .where(decisions.c.problem_id == bindparam("problem_id"))
            .where(decisions.c.due <= bindparam("now"))
            .order_by(decisions.c.due)
            .limit(bindparam("most"))
        )
        self.read_due = Read(dialect, query, Decision)

        self.write_problems = inserting(dialect, problems, replace=problems.c.keys()[1:])
        self.write_segment_counts = updating(dialect, problems, "segments")
        self.write_learners = inserting(dialect, learners, replace=["version", "learned", "state"])
        self.insert_decisions = inserting(dialect, decisions)
        self.write_outcomes = updating(dialect, decisions, "status", "outcome", "due")
        self.write_sticky = updating(dialect, decisions, "sticky")
        self.add_totals = inserting(dialect, totals, add=SUM_FIELDS)
