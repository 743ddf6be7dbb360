import os

import pytest
from hypothesis import settings

from tests.support.postgres import Postgres, find_binaries
from tests.support.server import Server

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

DATABASES = ["sqlite", "postgresql"]


def require(found, what):
    """A developer's machine may lack a program. CI may not."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed")
    return found


@pytest.fixture(scope="session")
def postgres():
    require(find_binaries(), "PostgreSQL")
    with Postgres() as cluster:
        yield cluster


def new_database(request, folder):
    if request.param == "sqlite":
        return f"sqlite:///{folder / 'regretless.db'}"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture(params=DATABASES)
def database_url(request, tmp_path):
    """An empty database of each kind."""
    return new_database(request, tmp_path)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """A server on SQLite, shared by one module's tests."""
    with Server(tmp_path_factory.mktemp("server")) as running:
        yield running


@pytest.fixture(scope="session", params=DATABASES)
def each_server(request, tmp_path_factory):
    """A server on each database, shared by all tests: use problem names of your own."""
    folder = tmp_path_factory.mktemp("server")
    with Server(folder, new_database(request, folder)) as running:
        yield running
    assert "Traceback" not in running.log()
