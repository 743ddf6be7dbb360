from contextlib import closing

import pytest

from tests.engine.harness import Harness


@pytest.fixture
def harness(database_url):
    with closing(Harness(database_url)) as opened:
        yield opened
