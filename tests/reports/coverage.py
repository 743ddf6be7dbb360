"""How often the report's 95% intervals hold the truth: `python -m tests.reports.coverage`."""

import argparse
from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from benchmarks.parallel import on_every_core
from tests.reports.memory import report_of
from tests.reports.worlds import WORLDS
from tests.support.in_process import LocalProblem

BATCH = 20
FIGURES = ("arms", "rare arms", "gain", "baseline", "regret")


def played(world, seed, checkpoints):
    """Yields the problem at each checkpoint, with the true value of each figure."""
    random, t = np.random.default_rng(seed), np.arange(max(checkpoints))
    means = world.means(t)
    outcomes = world.noise(random, means)
    eligible = world.eligible(random, t) if world.eligible else np.ones(means.shape, bool)
    names = np.arange(means.shape[1]).astype(str)
    arms = {name: world.arm(int(name)) for name in names.tolist()}
    problem = LocalProblem(arms, seed=seed, **world.settings)
    truths, own = np.zeros(means.shape), np.zeros(len(t))

    def select(at):
        among = names[eligible[at]].tolist() if world.eligible else None
        return problem.select(eligible=among, **world.request(at))

    for stop in range(BATCH, len(t) + 1, BATCH):
        for at, decision in [(at, select(at)) for at in range(stop - BATCH, stop)]:
            fields, truths[at], own[at] = world.play(random, decision, means[at], outcomes[at])
            problem.feedback(decision, **fields)
        if stop in checkpoints:
            yield (
                problem,
                _true_figures(problem.problem, truths[:stop], own[:stop], eligible[:stop]),
            )


def _true_figures(problem, means, own, eligible):
    sign = 1 if problem.feedback_model.reported_measure.higher_is_better else -1
    leads, places = sign * (own[:, None] - means) * eligible, problem.action_space.size
    return {
        "arms": (means * eligible).sum(axis=0) / np.maximum(eligible.sum(axis=0), 1),
        "gain": places * (leads.sum(axis=1) / eligible.sum(axis=1)).sum(),
        "baselines": places * leads.sum(axis=0),
        "regret": -np.sort(leads.sum(axis=0)[eligible.any(axis=0)])[:places].sum(),
    }


def judged(problem, truth):
    """Yields a figure's name, its interval or None, its true value, and the rounds that it sums."""
    report = report_of(problem)
    for arm, mean in zip(report.arms, truth["arms"], strict=True):
        if arm.rounds:
            yield "rare arms" if arm.outcomes < 30 else "arms", arm.interval, mean, 1
    if not report.gain.exact:
        rounds, middle = report.counts.learned, len(report.arms) // 2
        baseline = report_of(problem, str(middle)).gain
        yield "gain", report.gain.interval, truth["gain"], rounds
        yield "baseline", baseline.interval, truth["baselines"][middle], rounds
        yield "regret", report.regret.interval, truth["regret"], rounds


def trial(name, seed, checkpoints):
    world = WORLDS[name]
    return [
        row
        for each in played(world, seed, checkpoints or world.checkpoints)
        for row in judged(*each)
    ]


@dataclass
class Score:
    asked: int = 0
    covered: int = 0
    widths: list = field(default_factory=list)
    """Of each interval that was given, for one round."""

    @property
    def given(self):
        return len(self.widths)


def scored(trials):
    scores = defaultdict(Score)
    for rows in trials:
        for figure, interval, truth, rounds in rows:
            score = scores[figure]
            score.asked += 1
            if interval:
                assert interval[0] < interval[1]
                score.widths.append((interval[1] - interval[0]) / rounds)
                score.covered += interval[0] <= truth <= interval[1]
    return scores


def measure(name, seeds, checkpoints=None):
    return scored(trial(name, seed, checkpoints) for seed in seeds)


def table_row(name, scores):
    coverages = [
        f"{score.covered / score.given:.1%} ({score.given})" if score.given else "–"
        for score in (scores[figure] for figure in FIGURES)
    ]
    given, asked = np.sum([(each.given, each.asked) for each in scores.values()], axis=0)
    widths = [
        f"{np.median(score.widths):.3g}" if score.given else "–"
        for score in (scores["arms"], scores["gain"])
    ]
    return f"| {' | '.join([name, *coverages, f'{1 - given / asked:.0%}', *widths])} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=100)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--rounds", type=int, nargs="+", help=f"multiples of {BATCH}")
    parser.add_argument("--worlds", nargs="+", choices=WORLDS, default=list(WORLDS))
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    titles = ["World", *map(str.capitalize, FIGURES), "No interval", "Arm's width", "Gain's width"]
    print(f"| {' | '.join(titles)} |\n" + "|---" * len(titles) + "|")
    for name in options.worlds:
        trials = on_every_core(trial, ((name, seed, options.rounds) for seed in seeds))
        print(table_row(name, scored(trials)), flush=True)


if __name__ == "__main__":
    main()
