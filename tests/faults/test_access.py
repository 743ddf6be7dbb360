"""Keys on every route and every replica, and secrets that must stay out of logs and errors."""

import re
import secrets
import time

import pytest

from regretless.store.keys import Key, add_key, digest_of, new_secret, revoke_key
from tests.faults.fleet import assert_clean_log, opened
from tests.faults.load import SEED
from tests.faults.scale import long_only
from tests.support.api import Problem, ok, refusal
from tests.support.postgres import PASSWORD
from tests.support.server import free_port, regretless

PUBLIC = {"GET /healthz", "GET /readyz"}
# These name no problem, and show a limited key only its own.
LISTINGS = {"GET /problems", "POST /ofrep/v1/evaluate/flags"}


def role_for(route):
    method, path = route.split()
    if method == "GET":
        return "read"
    return "admin" if path.startswith(("/problems", "/restore")) else "decide"


def new_key(server, role, *problems):
    """Its id and secret."""
    secret = new_secret()
    key = Key(secrets.token_hex(6), digest_of(secret.encode()), role, frozenset(problems) or None)
    with opened(server) as database, database.writing() as connection:
        add_key(database, connection, key)
    return key.id, secret


def call(server, route, problem, secret):
    method, path = route.split()
    item = {"problem": problem.name}
    if path.startswith("/feedback"):
        item |= {"decision_id": "made", "loss": 1}
    if path.startswith("/restore"):
        item |= {
            "decision_id": "old",
            "time": "2020-01-01",
            "status": "applied",
            "arm": "a",
            "loss": 1,
        }
    body = {"requests": [item]} if path.endswith("/batch") else item
    if path.startswith(("/problems", "/ofrep")):
        body = {"context": {"targetingKey": "u"}} if "ofrep" in path else {"arms": {"a": {}}}
    if path.endswith("/conclude"):
        body = {"winner": "a"}
    if method in ("GET", "DELETE") or path.endswith(("/reset", "/relearn")):
        body = None
    request = server.http.build_request(method, re.sub("{.*}", problem.name, path), json=body)
    del request.headers["Authorization"]
    request.headers.update({"X-API-Key": secret} if secret else {})
    return server.http.send(request)


def test_every_route_refuses_no_key_the_wrong_role_and_the_wrong_problem(replica):
    paths = ok(replica.http.get("/openapi.json"))["paths"]
    routes = {f"{method.upper()} {path}" for path in paths for method in paths[path]}
    assert routes > PUBLIC | LISTINGS
    problem = Problem(replica.http).create(experiment={})
    problem.select(decision_id="made")
    keys = {role: new_key(replica, role)[1] for role in ("read", "decide", "admin")}
    _, elsewhere = new_key(replica, "admin", "another-problem")
    before = problem.get(), problem.log()

    for route in sorted(routes - PUBLIC):
        refusal(call(replica, route, problem, None), 401)
        for role in keys.keys() - {"admin", role_for(route)}:
            refusal(call(replica, route, problem, keys[role]), 403)
        response = call(replica, route, problem, elsewhere)
        if route in LISTINGS:
            assert problem.name not in str(ok(response))
        elif route.endswith("/batch"):
            assert ok(response)["results"][0]["error"]["status"] == 403
        else:
            refusal(response, 403)
    assert (problem.get(), problem.log()) == before

    # The same requests do work with the right key, so it was the key that they were refused for.
    for route in sorted(routes, key=lambda route: route.startswith("DELETE")):
        response = call(replica, route, problem, None if route in PUBLIC else keys[role_for(route)])
        assert response.is_success, (route, response.text)
    assert_clean_log(replica, elsewhere, *keys.values())


def test_a_revoked_key_fails_on_every_replica_within_five_seconds(fleet):
    key_id, secret = new_key(fleet[1], "read")

    def statuses():
        """On new connections, so that every worker is asked."""
        headers = {"Authorization": f"Bearer {secret}", "Connection": "close"}
        return {each.http.get("/problems", headers=headers).status_code for each in fleet * 3}

    assert statuses() == {200}
    with opened(fleet[1]) as database, database.writing() as connection:
        assert revoke_key(database, connection, key_id)
    revoked = time.monotonic()
    while True:
        asked = time.monotonic()
        if (seen := statuses()) == {401}:
            break
        assert asked < revoked + 5 or 200 not in seen
        time.sleep(0.1)


def test_errors_and_logs_do_not_repeat_secrets(replica):
    problem, wrong_key = Problem(replica.http).create(seed=SEED), new_secret()
    replies = [
        problem.put(seed=SEED),
        problem.put(seed=SEED * 20),
        problem.put(seed=[SEED]),
        Problem(replica.http).put(arms=[], seed=SEED),
        problem.patch(seed=SEED, metric="reward"),
        replica.http.put(
            problem.path, content=f'{{"seed": "{SEED}', headers={"Content-Type": "application/json"}
        ),
        replica.http.get(problem.path, headers={"Authorization": f"Bearer {wrong_key}"}),
        replica.http.get(problem.path, headers={"Authorization": replica.key}),
        replica.http.get(problem.path, params={"key": replica.key}),
        replica.http.get("/problems"),
        replica.http.get("/metrics"),
    ]
    assert sum(reply.is_client_error for reply in replies) == 8
    for reply in replies:
        assert not [each for each in (SEED, wrong_key, replica.key) if each in reply.text]
    assert_clean_log(replica, wrong_key)


@pytest.mark.parametrize(
    "url",
    [
        "postgres://me:{password}@{closed}/db",
        pytest.param("postgres://me:part@{closed}/{password}@{closed}/db", marks=long_only),
        pytest.param("postgres://me@{closed}/db?password={password}", marks=long_only),
        pytest.param("postgres://me:part@{password}@{closed}/db", marks=long_only),
        pytest.param("postgres://me:{password}/db", marks=long_only),
        pytest.param("mysql://me:{password}@{closed}/db", marks=long_only),
    ],
)
def test_a_failed_start_does_not_show_the_password(url, tmp_path):
    url = url.format(password=PASSWORD, closed=f"127.0.0.1:{free_port()}")
    result = regretless("serve", "--database-url", url, "--log-level", "debug", cwd=tmp_path)
    assert result.returncode == 1
    assert "Error: " in result.stderr
    assert PASSWORD not in result.stdout + result.stderr
