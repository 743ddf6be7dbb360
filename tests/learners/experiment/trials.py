"""Playing an experiment's mathematics against a world, a batch at a time and with no server."""

from collections import deque
from collections.abc import Iterator

import numpy as np

from regretless.learners.bandit.auto import AutoBandit
from regretless.learners.common.auto_options import AutoOptions
from regretless.learners.experiment import Evidence, allocation, lift, standing
from regretless.learners.experiment.batch import Batch
from regretless.learners.experiment.evidence import LARGEST_BATCH
from regretless.learners.interface import Round, Setup
from regretless_client.sim.experiments import Experiment


def looks(
    world: Experiment, seed: int, rounds: int, delay: int = 0, share: float = 1.0
) -> Iterator[Evidence]:
    """The evidence at each look. Outcomes come `delay` late, and `auto` has all but `share`."""
    rng, arms = np.random.default_rng(seed), np.arange(len(world.arms))
    evidence, phase, made = Evidence.empty(len(arms)), rng.random(), 0
    auto = AutoBandit(AutoOptions(), Setup(np.full(len(arms), 1 / len(arms))))
    learned = auto.start()
    awaited: deque[Batch] = deque()
    while made < rounds:
        size, shares = evidence.batch_size, allocation(evidence, arms, world.tolerance)
        if share < 1:
            shares = share * shares + (1 - share) * auto.plan(learned, arms, None).probabilities
        chosen = shares.cumsum()[:-1].searchsorted(rng.random(size))
        losses = world.sample(np.arange(made, made + size), chosen, phase, rng).losses
        awaited.append(Batch(chosen, losses, np.broadcast_to(shares, (size, len(arms)))))
        made += size
        while awaited and made - evidence.outcomes - len(awaited[0].arms) >= delay:
            batch = awaited.popleft()
            if share < 1:
                for arm, loss in zip(batch.arms.tolist(), batch.losses.tolist(), strict=True):
                    chance = batch.probabilities.item(0, arm)
                    learned = auto.learn(learned, Round(arms, [arm], [chance], [arm], [loss]))
            evidence = evidence.after_batch(batch)
            yield evidence


def verdict(
    world: Experiment, seed: int, rounds: int, delay: int = 0, share: float = 1.0
) -> tuple[int | None, float]:
    """The winner and the decisions that it took, or None and infinity."""
    arms = np.arange(len(world.arms))
    for evidence in looks(world, seed, rounds, delay, share):
        if (winner := standing(evidence, arms, world.tolerance).winner) is not None:
            return winner, evidence.outcomes + delay
    return None, np.inf


def ever_missed(world: Experiment, seed: int, rounds: int) -> tuple[bool, bool]:
    """Whether the second arm's interval, and its relative one, left out the truth at any look.

    The truth is about the arms' true means over the decisions so far.
    """
    times = np.arange(rounds + LARGEST_BATCH)
    phase = np.random.default_rng(seed).random()  # The first draw of `looks`.
    totals = world.means_at(times[:, None], np.arange(2), phase).cumsum(axis=0)
    missed = missed_relative = False
    for evidence in looks(world, seed, rounds):
        found = lift(evidence, 1, 0, higher_is_better=False)
        control, arm = totals[evidence.outcomes - 1] / evidence.outcomes
        missed |= _leaves_out(found.interval, arm - control)
        missed_relative |= _leaves_out(found.relative_interval, (arm - control) / abs(control))
    return missed, missed_relative


def _leaves_out(interval: tuple[float, float] | None, truth: float) -> bool:
    return interval is not None and not interval[0] <= truth <= interval[1]
