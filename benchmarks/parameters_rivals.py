"""Other ways to tune parameters, as players for `parameters_play`. They need the `bench` extra."""

import itertools

import numpy as np

from regretless_client.sim.landscapes import value_at


def _values(parameters, shares):
    pairs = zip(parameters.items(), shares, strict=False)
    return {name: value_at(each, share).item() for (name, each), share in pairs}


class Grid:
    """Gaussian Thompson sampling over at most 64 evenly spaced points, each tried once first."""

    def __init__(self, parameters, rng):
        side = {1: 16, 2: 6}.get(len(parameters)) or round(64 ** (1 / len(parameters)))
        shares = itertools.product((np.arange(side) + 0.5) / side, repeat=len(parameters))
        self.points = [_values(parameters, each) for each in rng.permutation(list(shares))]
        self.counts, self.sums, self.squares = np.zeros((3, len(self.points)))
        self.rng, self.asked = rng, 0

    def ask(self):
        if self.counts.all():
            means = self.sums / self.counts
            # Each point's variance is drawn a little towards the one that they share.
            scatter = np.maximum(self.squares - self.sums * means, 0.0)
            shared = (scatter.sum() + means.var()) / (self.counts.sum() - len(means) + 1)
            deviations = np.sqrt((scatter + 2 * shared + 1e-12) / (self.counts + 1) / self.counts)
            arm = (means + deviations * self.rng.normal(size=len(means))).argmin()
        else:
            arm = self.asked % len(self.points)
        self.asked += 1
        return self.points[arm], arm

    def tell(self, arm, loss):
        self.counts[arm] += 1
        self.sums[arm] += loss
        self.squares[arm] += loss * loss


class CmaEs:
    """From the middle, with steps of a quarter of each range. It never stops or restarts."""

    def __init__(self, parameters, rng):
        import cma

        options = {"bounds": [0, 1], "seed": int(rng.integers(1, 2**31)), "verbose": -9}
        # It needs two dimensions, and its arithmetic fails once its steps have shrunk to nothing.
        options["minstd"] = 1e-6
        self.strategy = cma.CMAEvolutionStrategy([0.5] * max(len(parameters), 2), 0.25, options)
        self.parameters, self.unplayed, self.heard = parameters, [], []

    def ask(self):
        self.unplayed = self.unplayed or self.strategy.ask()
        shares = self.unplayed.pop()
        return _values(self.parameters, shares), shares

    def tell(self, shares, loss):
        self.heard.append((shares, loss))
        if len(self.heard) == self.strategy.popsize:
            points, losses = zip(*self.heard, strict=True)
            self.strategy.tell(list(points), list(losses))
            self.unplayed, self.heard = self.strategy.ask(), []


class Tpe:
    """Optuna's default sampler."""

    def __init__(self, parameters, rng):
        import optuna
        from optuna import distributions

        def distribution(each):
            if "choices" in each:
                return distributions.CategoricalDistribution(each["choices"])
            whole = each.get("integer")
            sort = distributions.IntDistribution if whole else distributions.FloatDistribution
            return sort(each["low"], each["high"], log=each.get("log", False))

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        sampler = optuna.samplers.TPESampler(seed=int(rng.integers(2**31)))
        self.study = optuna.create_study(sampler=sampler)
        self.distributions = {name: distribution(each) for name, each in parameters.items()}

    def ask(self):
        trial = self.study.ask(self.distributions)
        return trial.params, trial

    def tell(self, trial, loss):
        self.study.tell(trial, loss)


class Cats:
    """Vowpal Wabbit's tree of 16 leaves, for one parameter. It explores 5% of the time."""

    def __init__(self, parameters, rng):
        import vowpalwabbit

        self.parameters = parameters
        self.workspace = vowpalwabbit.Workspace(
            "--cats 16 --bandwidth 0.0625 --min_value 0 --max_value 1 --epsilon 0.05 --quiet "
            f"--random_seed {rng.integers(2**31)}"
        )

    def ask(self):
        share, density = self.workspace.predict("ca | x")
        return _values(self.parameters, [share]), (share, density)

    def tell(self, ticket, loss):
        share, density = ticket
        self.workspace.learn(f"ca {share}:{loss}:{density} | x")
