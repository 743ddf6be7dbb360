"""How far the traffic has run over one bound on a metric's mean, and what to aim at as a result.

The arms' means say what a distribution should use. The debt corrects whatever they miss, such as
noise or a change not yet found. Requests whose eligible arms are all over the limit are made up for
by the others.

    debt += value − limit
    target = limit − debt / 2,000 − (those requests' excess) / (the other requests)

Neely (2010), "Stochastic network optimization", where such a debt is a virtual queue.
"""

import math

from regretless.learners.interface import State

REPAYMENT = 2000.0
"""The number of decisions over which a debt is repaid."""
LEEWAY = 0.03
"""In deviations: how far the target may always move from the limit."""
CREDIT_PER_DEMAND, RESTRICTED_CREDIT_PER_DEMAND = 0.1, 4.0
"""Credit is kept small, or a spree would follow any lean spell. There is more room for it when
requests rule out arms, since what those cannot use is for the others."""
RESTRICTION_STEP_SIZE = 0.002
USUAL_PRICE, HIGHEST_PRICE = 0.2, 100.0


class Restriction(State, frozen=True):
    """Recent means, over requests, of what their eligible arms force on them."""

    share: float
    """Of the requests that rule out some arm."""
    premium: float
    """How much more the least of their arms uses than the least of all."""
    forced_share: float
    """Of the requests for which that is over the limit."""
    forced_excess: float

    def after(self, least: float, least_eligible: float | None) -> "Restriction":
        """Both are less the limit. The second is None if every arm was eligible."""
        is_restricted = least_eligible is not None
        least_eligible = least if least_eligible is None else least_eligible
        is_forced, step = least_eligible > max(0.0, least), RESTRICTION_STEP_SIZE
        return Restriction(
            self.share + (is_restricted - self.share) * step,
            self.premium + (max(0.0, least_eligible - least) - self.premium) * step,
            self.forced_share + (is_forced - self.forced_share) * step,
            self.forced_excess + (is_forced * least_eligible - self.forced_excess) * step,
        )


class Account(State, frozen=True):
    """A lower bound is an upper bound on the negated values. `unit` is the values' deviation."""

    sign: float
    limit: float
    """Times the sign, as are the other amounts."""
    debt: float
    """Negative for credit."""
    standing: float
    """What a shared price counts beside the debt. It takes a lasting debt's place, so that the
    price can stay up while that debt is repaid."""
    demand: float
    """The recent mean by which the arms played were over the limit. It is 0 if that is slack."""
    spare: float
    """How far the arm that uses least is under the limit."""
    restriction: Restriction

    @staticmethod
    def opened(sign: float, limit: float) -> "Account":
        return Account(sign, limit, 0.0, 0.0, 0.0, 0.0, Restriction(0.0, 0.0, 0.0, 0.0))

    @property
    def target(self) -> float:
        forced = self.restriction
        saving = forced.forced_excess / max(1 - forced.forced_share, RESTRICTION_STEP_SIZE)
        return self.limit - self.debt / REPAYMENT - min(saving, self.spare)

    def full_debt(self, unit: float) -> float:
        """The debt at which the target passes every arm, so that more cannot lower the use."""
        return REPAYMENT * (LEEWAY * unit + self.spare)

    def shared_price(self, unit: float) -> float:
        """It grows exponentially with the debt, from 0 at a little credit."""
        credit = REPAYMENT * LEEWAY * unit
        owed = self.debt + self.standing + credit
        part = max(0.0, min(1.0, owed / (self.full_debt(unit) + credit)))
        return USUAL_PRICE * math.expm1(part * math.log1p(HIGHEST_PRICE / USUAL_PRICE))

    def charged(
        self, excess: float, played: float, least: float, least_eligible: float | None, unit: float
    ) -> "Account":
        """`played` is the played arm's mean. It and the least means are less the limit."""
        demand = self.demand + (max(0.0, played) - self.demand) / REPAYMENT
        room = CREDIT_PER_DEMAND + RESTRICTED_CREDIT_PER_DEMAND * self.restriction.share
        most_credit = REPAYMENT * (LEEWAY * unit + room * demand)
        debt = max(self.debt + excess, -most_credit)
        # Credit that there is no room for lowers the price all the same.
        standing = self.standing + debt / REPAYMENT + (self.debt + excess - debt)
        standing = max(0.0, min(standing, self.full_debt(unit) - debt))
        spare, restriction = max(0.0, -least), self.restriction.after(least, least_eligible)
        return Account(self.sign, self.limit, debt, standing, demand, spare, restriction)
