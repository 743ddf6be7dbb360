"""The states that segments share are stored too, so their fields change only with their version."""

from zlib import crc32

import pytest

from regretless.core.problems.segment import TIE_FORMAT
from regretless.core.problems.shared import EXPERIMENT, METRICS, POOL, keepers_of
from tests.learners.freeze import fields_of
from tests.support.in_process import LocalProblem

CHECKSUMS = {
    (POOL, 1): 4129464627,
    (EXPERIMENT, 1): 3501676461,
    (METRICS, 1): 1957640731,
    ("tie", 1): 3608686584,
}
"""Of each version's fields. Add a row for a new version, and leave the released ones."""


@pytest.mark.parametrize("name", sorted({name for name, _ in CHECKSUMS}))
def test_a_shared_state_changes_its_fields_only_with_its_version(name):
    problem = LocalProblem(experiment={}, metrics={"cost": {}}).problem
    format = (keepers_of(problem.settings, problem.learner) | {"tie": TIE_FORMAT})[name]
    assert len(format.upgrades) == format.state_version - 1
    assert crc32(fields_of(format.state_type).encode()) == CHECKSUMS[name, format.state_version]
