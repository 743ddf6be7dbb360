"""Whether limits can be met at all, which decides the warning, and how much debt is remembered."""

import math
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from regretless.learners.constraints.programme import Programme, can_sum_to_one
from regretless.learners.constraints.tracked_means import ERRORS
from regretless.learners.constraints.usage import Constraint, Limit, Usage, constraints_of
from regretless.learners.interface import Floats, Positions

LEAST_VALUES = 100
SURE_PREMIUM = 0.9
"""The premium is a noisy mean, so only this much of it is counted."""
REVIEW_EVERY = 25
ENOUGH_VALUES = 1000
"""With so many, an arm's mean is taken as it is, however near to a limit."""
MOST_DEBT = 10.0
"""In full debts. Each takes about 2,000 decisions on the arm that uses least to repay."""


def is_infeasible(
    limits: Sequence[Limit],
    among: Positions,
    lowest: Floats | None = None,
    highest: Floats | None = None,
) -> list[bool]:
    """For each limit, whether it is one of those that no mixture of these arms meets together.

    So is one that cannot be met because too many requests rule out the arms that use least.
    """
    if not (len(among) and can_sum_to_one(lowest, highest)):
        return [False] * len(limits)
    rows, owners, blamed = [], [], set()
    for place, limit in enumerate(limits):
        for constraint in constraints_of([limit]):
            tracked, account = constraint
            if tracked.scale.count >= LEAST_VALUES:
                benefit = ERRORS * np.sqrt(tracked.variances())
                rows.append((constraint.excess(account.limit) - benefit)[among])
                owners.append(place)
                premium = SURE_PREMIUM * account.restriction.premium / constraint.unit
                if account.debt > 0 and rows[-1].min() + premium > 0:
                    blamed.add(place)
    if rows:
        programme = Programme(np.zeros(len(among)), rows, lowest, highest)
        if programme.is_overdrawn:
            blamed |= {owners[row] for row, price in enumerate(programme.prices) if price > 1e-6}
    return [place in blamed for place in range(len(limits))]


def is_kept_by(limit: Limit, arm: int) -> bool | None:
    """Whether this arm alone keeps the limit. None while it has too few values to tell."""
    tracked = limit[0].tracked
    if not (count := tracked.counts.item(arm)):
        return None
    excess = max(each.excess(each.account.limit).item(arm) for each in constraints_of([limit]))
    if excess > 0:
        return False
    # By the deviation of all arms' values, because an arm's own is 0 until its first error.
    is_clear = tracked.scale.deviation and -excess * math.sqrt(count) > ERRORS
    return True if is_clear or count >= ENOUGH_VALUES else None


def is_review_due(usage: Usage) -> bool:
    """Whether it is time to ask if a large debt should be written off."""
    return not usage.tracked.scale.count % REVIEW_EVERY and any(
        each.debt > each.full_debt(Constraint(usage.tracked, each).unit) for each in usage.accounts
    )


def written_off(usage: Usage, could_be_met: bool) -> Usage:
    """What was unavoidable is not repaid, or mending the cause would bring no relief."""
    accounts, most = [], MOST_DEBT if could_be_met else 1.0
    for account in usage.accounts:
        full = account.full_debt(Constraint(usage.tracked, account).unit)
        accounts.append(replace(account, debt=min(account.debt, most * full)))
    return replace(usage, accounts=tuple(accounts))
