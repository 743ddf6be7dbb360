"""A sample of each version of each learner's state: `python -m tests.learners.freeze`.

Run it after adding a learner or raising a `state_version`. It adds the missing samples to
frozen_states.json and changes none that are there.
"""

import json
from base64 import b64encode
from pathlib import Path

from msgspec import inspect

from regretless.learners.codec import encode_state
from regretless.learners.registry import LEARNERS
from tests.learners.tables import BANDIT, EVERY, build, import_round, noisy, play, shares
from tests.support.in_process import LocalProblem
from tests.support.jobs import POINT_JOBS, outcome_fields

FROZEN = Path(__file__).with_name("frozen_states.json")
KEYS = [f"{name}/{kind}" for name, kind in LEARNERS]
ARMS = 3
CONTEXT = {"size": 2.0}


def fields_of(state_type):
    """Every field's name and type, with those of its parts, as one line."""
    return _described(inspect.type_info(state_type))


def _described(info):
    match info:
        case inspect.StructType(fields=fields):
            # A default would let a stored state that lacks the field pass for a whole one.
            assert all(field.required for field in fields), f"{info.cls} has a default"
            assert info.forbid_unknown_fields, f"{info.cls} is not a State"
            named = sorted(f"{field.name}: {_described(field.type)}" for field in fields)
            return "{" + ", ".join(named) + "}"
        case inspect.UnionType(types=types):
            return " | ".join(sorted(map(_described, types)))
        case inspect.CollectionType(item_type=item):
            return f"[{_described(item)}]"
        case inspect.DictType(key_type=key, value_type=value):
            return f"dict[{_described(key)}, {_described(value)}]"
        case inspect.CustomType():
            return "array"
    return type(info).__name__.removesuffix("Type").lower()


def blank(key):
    return build(key, ARMS) if key in EVERY else LocalProblem(**POINT_JOBS[key.replace("/", "-")])


def planned(problem):
    """The arms' shares, or the mean of the points."""
    if not problem.problem.action_space.axes:
        return shares(problem, CONTEXT)
    points, probabilities = problem.learner.propose(problem.state)
    return probabilities @ points


def tune(problem, key, rounds):
    for number in range(rounds):
        made = problem.select()
        problem.feedback(made, **outcome_fields(POINT_JOBS[key.replace("/", "-")], number, made))


def _teach_arms(problem, key):
    """It ends with one arm down and another on trial, when a state has the most parts."""
    play(problem, noisy([0.1, 0.3, 0.4], 100).clip(0, 1), context=lambda t: {"size": float(t % 5)})
    play(problem, noisy([0.9, 0.3, 0.4], 40, seed=2).clip(0, 1))
    play(problem, noisy([0.9, 0.8, 0.9], 8, seed=3).clip(0, 1))
    if key in BANDIT:
        import_round(problem, arm="1", loss=0.5)


def _sample(key):
    problem = blank(key)
    if key in EVERY:
        _teach_arms(problem, key)
    else:
        tune(problem, key, 100)
    return {
        "fields": fields_of(problem.learner.state_type),
        "state": b64encode(encode_state(problem.state)).decode(),
        "plan": planned(problem).tolist(),
    }


def main():
    frozen = json.loads(FROZEN.read_text())
    for key in KEYS:
        versions, version = frozen.setdefault(key, {}), str(blank(key).learner.state_version)
        if version not in versions:
            versions[version] = _sample(key)
    FROZEN.write_text(json.dumps(frozen, indent=1, sort_keys=True) + "\n")


if __name__ == "__main__":
    main()
