"""A router under a budget, played through the service's rules with no server."""

import random
from collections import Counter, deque
from statistics import fmean

from regretless.core.problems.description import describe
from tests.support.in_process import LocalProblem

# The best mixture for a mean cost of 1 is 4/9 medium and 5/9 small, which loses 0.52.
ERROR_RATES = {"large": 0.2, "medium": 0.3, "small": 0.7}
PRICES = {"large": 5.0, "medium": 2.0, "small": 0.2}
WAVE = 20


class Router(LocalProblem):
    """Change `errors` and `prices` between plays, or replace the methods that send them."""

    def __init__(self, arms=tuple(PRICES), **settings):
        super().__init__(arms, **{"metrics": {"cost": {"at_most": 1}}, "seed": 1} | settings)
        self.errors, self.prices = dict(ERROR_RATES), dict(PRICES)
        self.rng, self.delay, self._unsent = random.Random(1), 0, deque()
        self.request = dict
        self.objective = lambda arm, request: {"loss": self.loss_of(arm)}
        self.metrics = lambda arm: {"cost": self.cost_of(arm)}

    def loss_of(self, arm):
        return float(self.rng.random() < self.errors[arm])

    def cost_of(self, arm):
        return self.prices[arm] * self.rng.uniform(0.7, 1.3)

    def play(self, rounds):
        """Returns each arm's share. Metrics follow their loss by `delay` decisions."""
        arms = []
        for _ in range(rounds // WAVE):
            requests = [self.request() for _ in range(WAVE)]
            for request, decision in [(each, self.select(**each)) for each in requests]:
                arms.append(arm := decision["arm"])
                self.feedback(decision, **self.objective(arm, request))
                self._unsent.append((decision, self.metrics(arm)))
            while len(self._unsent) > self.delay:
                decision, metrics = self._unsent.popleft()
                if metrics:
                    self.feedback(decision, metrics=metrics)
        self.spent = fmean(self.prices[arm] for arm in arms)
        return Counter({arm: count / len(arms) for arm, count in Counter(arms).items()})

    def warnings(self):
        return [each.code for each in describe(self.work, self.problem, None).warnings]
