"""When the service runs without a key, and how it stops doing so."""

import stat

import pytest

from tests.support.api import Problem, ok, refusal
from tests.support.server import Server, eventually, regretless


def test_only_direct_local_requests_are_served_until_a_key_has_existed(tmp_path):
    with Server(tmp_path, key=None) as server:
        assert str(tmp_path / "regretless.db") in server.log()
        assert stat.S_IMODE((tmp_path / "regretless.db").stat().st_mode) == 0o600
        Problem(server.http).create().select()
        ok(server.http.get("/problems", headers={"Origin": server.url}))
        ok(server.http.get("/problems", headers={"Host": "localhost:1"}))
        for header in (
            {"X-Forwarded-For": "127.0.0.1"},
            {"Forwarded": "for=127.0.0.1"},
            {"Host": "localhost.example"},
            {"Host": "[broken"},
            {"Origin": "http://site.example"},
            {"Origin": "http://127.0.0.1:1"},
            {"Origin": "null"},
        ):
            refusal(server.http.get("/problems", headers=header), 403, "local_only")

        key = regretless("keys", "create", "--role", "read", cwd=tmp_path).stdout.strip()
        eventually(lambda: server.http.get("/problems").status_code == 401)
        ok(server.http.get("/problems", headers={"X-API-Key": key}))
        (listed,) = regretless("keys", "list", cwd=tmp_path).stdout.splitlines()
        assert key not in listed
        assert regretless("keys", "revoke", listed.split()[0], cwd=tmp_path).returncode == 0
        eventually(lambda: server.client(key).get("/problems").status_code == 401)
        refusal(server.http.get("/problems"), 401)


@pytest.mark.parametrize("reason", ["a key once came from outside", "PostgreSQL"])
def test_otherwise_one_admin_key_is_written_to_a_private_file(tmp_path, request, reason):
    url = request.getfixturevalue("postgres").new_database() if reason == "PostgreSQL" else None
    if url is None:
        Server(tmp_path).start().stop()
    with Server(tmp_path, url, key=None) as server:
        server.restart()
        (path,) = tmp_path.glob("*.key")
        key = path.read_text().strip()
        assert stat.S_IMODE(path.stat().st_mode) == 0o600
        assert str(path) in server.log()
        assert key not in server.log()
        refusal(server.http.get("/problems"), 401)
        Problem(server.client(key)).create()
