import pytest

from tests.support.api import Problem


@pytest.fixture
def http(each_server):
    return each_server.http


@pytest.fixture
def problem(http):
    """A name that nothing uses yet."""
    return Problem(http)
