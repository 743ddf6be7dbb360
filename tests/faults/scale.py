"""How hard the suite pushes, and what it has counted. FAULTS=long scales it up."""

import os
from collections import Counter

import pytest

LONG = os.environ.get("FAULTS") == "long"
COUNTS = Counter(dict.fromkeys(("lost", "doubled", "invented", "500s"), 0))

long_only = pytest.mark.skipif(not LONG, reason="runs with FAULTS=long")


def scaled(short, long):
    return long if LONG else short
