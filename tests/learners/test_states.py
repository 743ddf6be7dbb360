"""Stored states: every earlier version opens, and nothing else passes for a state."""

import json
from base64 import b64decode

import msgspec
import pytest
from msgspec import msgpack

from regretless.core.problems.segment import Segment, pack, unpack
from regretless.learners.codec import NewerState, decode_state, encode_state
from regretless.learners.common.upgrades import renamed
from regretless.learners.interface import State
from tests.learners.freeze import ARMS, FROZEN, KEYS, blank, fields_of, planned, tune
from tests.learners.tables import EVERY, build, coins, shares, trained
from tests.support import bowl

SAMPLES = json.loads(FROZEN.read_text())
VERSIONS = [(key, int(version)) for key in SAMPLES for version in SAMPLES[key]]


def stored(key, version):
    return b64decode(SAMPLES[key][str(version)]["state"])


def with_one_field_damaged(fields, damage):
    """Every copy in which `damage(part, name)` has changed one field, at any depth."""
    for name, value in fields.items():
        yield damage(fields, name)
        # The keys of a vocabulary's columns are data, and an upgrade drops the other two parts.
        if isinstance(value, dict) and name not in ("columns", "recovery", "surprises"):
            yield from (fields | {name: part} for part in with_one_field_damaged(value, damage))


@pytest.mark.parametrize("key", KEYS)
def test_a_state_changes_its_fields_only_with_its_version(key):
    learner = blank(key).learner
    # A new learner that builds on an older one starts at that one's version.
    first = min(map(int, SAMPLES.get(key, ())), default=learner.state_version)
    versions = [str(version) for version in range(first, learner.state_version + 1)]
    assert set(SAMPLES.get(key, ())) == set(versions), "run python -m tests.learners.freeze"
    assert len(learner.upgrades) == learner.state_version - 1
    assert fields_of(learner.state_type) == SAMPLES[key][versions[-1]]["fields"], (
        "raise state_version, and write an upgrade"
    )


def test_any_change_to_a_part_shows_in_the_fields():
    def holding(*fields):
        part = msgspec.defstruct("Part", fields, bases=(State,))
        return fields_of(msgspec.defstruct("Whole", [("part", part | None)], bases=(State,)))

    forms = [[("a", int)], [("b", int)], [("a", float)], [("a", int), ("b", int)]]
    assert len({holding(*fields) for fields in forms}) == len(forms)
    with pytest.raises(AssertionError, match="default"):
        holding(("a", int, 0))


@pytest.mark.parametrize(("key", "version"), VERSIONS)
def test_every_version_gives_the_plan_that_it_gave_and_goes_on_learning(key, version):
    problem = blank(key)
    problem.state = decode_state(stored(key, version), version, problem.learner)
    assert planned(problem) == pytest.approx(SAMPLES[key][str(version)]["plan"], rel=1e-9)
    if key in EVERY:
        assert shares(trained(problem, coins([0.95, 0.95, 0.05], 500)))[2] > 0.5
    else:
        tune(problem, key, 300)
        assert bowl.excess(problem.recommended()) < 0.05


@pytest.mark.parametrize(("key", "version"), VERSIONS)
@pytest.mark.parametrize(
    "damage",
    [
        lambda fields, name: renamed(fields, **{name: "other"}),
        lambda fields, name: fields | {"unknown": 0},
        lambda fields, name: {each: fields[each] for each in fields if each != name},
    ],
    ids=["renamed", "unknown", "missing"],
)
def test_other_fields_are_damage(key, version, damage):
    learner = blank(key).learner
    for fields in with_one_field_damaged(msgpack.decode(stored(key, version)), damage):
        with pytest.raises(ValueError, match=r"field|not a state") as raised:
            decode_state(msgpack.encode(fields), version, learner)
        assert not isinstance(raised.value, NewerState)


@pytest.mark.parametrize("version", [-1, 0])
def test_a_version_that_never_was_is_damage(version):
    with pytest.raises(ValueError, match="no state has version"):
        decode_state(stored("auto/bandit", 1), version, build("auto/bandit", ARMS).learner)


def test_a_segment_is_stored_with_its_version_and_a_newer_one_is_refused():
    problem, newer = trained(build("auto/bandit", 2), coins([0.2, 0.8], 9)), build("auto/bandit", 2)
    segment, learner = Segment(9, (0, 2), problem.state), problem.learner
    opened = unpack(pack(segment, learner), 9, learner)
    assert encode_state(opened.state) == encode_state(problem.state)

    newer.learner.state_version += 1
    with pytest.raises(NewerState):
        unpack(pack(segment, newer.learner), 9, learner)
