"""Parameters of every sort, and a loss with one lowest point, for the kinds that tune them."""

import math
import random

from regretless.core.problems.definition import Settings

RANGES = {
    "rate": {"low": 0.001, "high": 10, "log": True},
    "mix": {"low": -1, "high": 3, "start": 2},
}
MIXED = RANGES | {
    "workers": {"low": 1, "high": 8, "integer": True},
    "cache": {"choices": ["lru", "=lfu", 7, True]},
}
BEST = {"rate": 0.01, "mix": 0.0, "workers": 6, "cache": "=lfu"}


def takes_gradients(kind):
    return "gradient" in kind.feedback_model.columns(Settings(kind.feedback))


def parameters_for(kind):
    return RANGES if takes_gradients(kind) else MIXED


def excess(value):
    """The mean loss. A parameter that `value` lacks counts as being at its best."""
    rate, mix, workers, cache = ((BEST | value)[name] for name in BEST)
    return (
        math.log(rate / 0.01) ** 2 / 50 + mix**2 / 9 + abs(workers - 6) / 20 + (cache != "=lfu") / 5
    )


def outcome(kind, value, uniform):
    fields = {"loss": excess(value) + uniform / 20}
    if takes_gradients(kind):
        rate, mix = value.get("rate", 0.01), value.get("mix", 0)
        slopes = {"rate": math.log(rate / 0.01) / (25 * rate), "mix": 2 * mix / 9}
        fields["gradient"] = {name: slopes.get(name, 0.0) for name in value}
    return fields


def some_point(parameters, seed):
    draw = random.Random(seed)

    def value(low=0, high=0, log=False, integer=False, choices=None, start=None):
        if choices or integer:
            return draw.choice(choices or range(low, high + 1))
        return low * (high / low) ** draw.random() if log else draw.uniform(low, high)

    return {name: value(**each) for name, each in parameters.items()}
