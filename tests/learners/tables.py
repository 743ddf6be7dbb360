"""A problem for any learner of arms, and tables of losses to play it through.

A table has a row for each round and a column for each arm. For a blend, it holds the errors.
"""

from itertools import count

import numpy as np

from regretless.learners.codec import decode_state, encode_state
from regretless.learners.points import PointLearner
from regretless.learners.registry import LEARNERS
from regretless_client.sim.environment import Episode
from tests.support import play as loop
from tests.support.jobs import KINDS_BY_NAME, feedback_for, settings_of_kind

# A learner is written "name/kind", with one more entry for each option that changes its estimator.
VARIANTS = {
    f"{name}/{kind}": (learner, {})
    for (name, kind), learner in LEARNERS.items()
    if not issubclass(learner, PointLearner)
}
VARIANTS["tsallis-inf-rv/bandit"] = (
    LEARNERS["tsallis-inf", "bandit"],
    {"estimator": "reduced-variance"},
)


def _in_folder(folder):
    return [key for key, (learner, _) in VARIANTS.items() if f".{folder}." in learner.__module__]


EVERY = list(VARIANTS)
BANDIT, FULL, STRUCTURED = map(_in_folder, ("bandit", "full_information", "structured"))
PLAIN = FULL + BANDIT
_round_ids = map(str, count())


def build(key, arms, prior=None, *, seed=0, each_arm=(), settings=(), unit=1.0, **options):
    """With settings that suit the learner, unless `settings` and `each_arm` give others.

    `each_arm` maps an arm's setting to its value for each arm. `unit` is the scale of the losses.
    """
    learner, preset = VARIANTS[key]
    names = [str(arm) for arm in range(arms)]
    columns = {} if prior is None else {"prior": prior}
    if learner.uses_features:
        columns["features"] = np.eye(arms, 8).tolist()
    kind = KINDS_BY_NAME[learner.kind]
    if kind.feedback_model.arm_setting == "reveals":
        columns["reveals"] = [[name] for name in names[1:] + names[:1]]
    columns |= dict(each_arm)
    sized = {"choose": min(2, arms), "switching_cost": 0.2 * unit}
    of_kind = {name: sized.get(name, value) for name, value in settings_of_kind(kind).items()}
    return loop.PlayedProblem(
        {name: {k: column[arm] for k, column in columns.items()} for arm, name in enumerate(names)},
        algorithm={"name": learner.name, **preset, **options},
        seed=seed,
        **of_kind | dict(settings),
    )


def outcome(problem, move, losses, eligible=None):
    """The feedback for a move, from one row of a table."""
    names, model, shown = problem.arms, problem.problem.feedback_model, move.arms
    row = dict(zip(names, np.asarray(losses, dtype=float).tolist(), strict=True))
    chosen = [names[arm] for arm in move.arms]
    if "tie" in model.fields and row[chosen[0]] == row[chosen[1]]:
        return {"tie": True}
    if model.is_exact:
        shown = range(len(names)) if eligible is None else eligible
    elif problem.learner.setup.reveals:
        shown = problem.learner.setup.reveals[move.arms[0]]
    return feedback_for(
        problem.problem.kind, row, chosen, [names[arm] for arm in shown], target=0.0
    )


class TableEpisode(Episode):
    def __init__(self, problem, table, eligible, context):
        self._problem, self._table = problem, table
        self.eligible, self.context = eligible, context
        self.needs_distribution = problem.problem.feedback_model.is_exact
        self.played = np.zeros(table.shape)
        """One row a round: the distribution if every arm's loss is seen, otherwise the choice."""

    def play(self, round, move):
        if self.needs_distribution:
            self.played[round] = move.distribution
        else:
            for arm in move.arms:
                self.played[round, arm] = 1
        return outcome(self._problem, move, self._table[round], self.eligible(round))

    def regret(self, means=None):
        """Against the best single arm, on the table itself unless `means` are given."""
        means = np.broadcast_to(self._table if means is None else means, self.played.shape)
        return (self.played * means).sum() - means.sum(axis=0).min()

    def dynamic_regrets(self, means):
        """Of each round."""
        return (self.played * means).sum(axis=1) - np.min(means, axis=-1)


def play(problem, table, *, eligible=lambda t: None, context=lambda t: None, delay=0):
    episode = TableEpisode(problem, np.asarray(table), eligible, context)
    loop.play(loop.ServicePlayer(problem, episode), episode, len(table), delay)
    return episode


def trained(problem, table, **how):
    play(problem, table, **how)
    return problem


def unanswered(problem, table, eligible=None):
    """A decision for each row, as the arguments of `problem.answer`."""
    decisions = [problem.decide(eligible) for _ in table]
    return [
        (decision_id, outcome(problem, move, losses, eligible))
        for (decision_id, move), losses in zip(decisions, table, strict=True)
    ]


def import_round(problem, **fields):
    problem.feedback(round_id=next(_round_ids), **fields)


def shares(problem, context=None, eligible=None):
    """The learner's own plan, before any share limits."""
    eligible = np.arange(len(problem.arms)) if eligible is None else np.array(eligible)
    return problem.learner.plan(problem.state, eligible, context).probabilities


def changes(problem):
    return problem.learner.changes(problem.state)[0]


def adapted(source, target, origin):
    """`target`, with what `source` has learned. Unlike an edit, it can also reorder the arms."""
    target.state = target.learner.adapt(source.state, np.array(origin))
    return target


def reloaded(problem):
    """As after a restart. Its arrays are then read-only, so a change in place would fail."""
    learner = problem.learner
    problem.state = decode_state(encode_state(problem.state), learner.state_version, learner)
    return problem


def coins(means, rounds=None, seed=1):
    """Bernoulli losses, from one row of means or from a row for each round."""
    shape = np.shape(means) if rounds is None else (rounds, len(means))
    return (np.random.default_rng(seed).random(shape) < means).astype(float)


def noisy(means, rounds, deviation=0.1, seed=1):
    return np.random.default_rng(seed).normal(means, deviation, (rounds, len(means)))
