"""The distributions work away from the checkout. These need the package index."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.api import Problem, ok
from tests.support.server import Server

ROOT = Path(__file__).parent.parent
pytestmark = pytest.mark.slow


def run(*command, cwd):
    return subprocess.run(command, cwd=cwd, check=True, capture_output=True, text=True).stdout


def installed(folder, requirement):
    run(sys.executable, "-m", "venv", "venv", cwd=folder)
    python = folder / "venv/bin/python"
    run(python, "-m", "pip", "install", requirement, cwd=folder)
    return python


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_service_serves(tmp_path, source):
    requirement = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        run(sys.executable, "-m", "pip", "wheel", "--no-deps", ROOT, cwd=tmp_path)
        (requirement,) = tmp_path.glob("*.whl")
    with Server(tmp_path, python=installed(tmp_path, requirement), key=None) as server:
        problem = Problem(server.http).create()
        assert ok(problem.feedback(problem.select(), loss=1))["status"] == "applied"
        for page in ("/", "/docs", "/assets/explorer/swagger-ui.css", f"{problem.path}/report"):
            assert server.http.get(page).status_code == 200


def test_the_client_needs_only_httpx(tmp_path, server):
    python = installed(tmp_path, f"git+{ROOT.as_uri()}#subdirectory=clients")
    assert "Requires: httpx\n" in run(
        python, "-m", "pip", "show", "regretless-client", cwd=tmp_path
    )
    Problem(server.http, "p").create(["only"])
    client = f"regretless_client.Client({server.url!r}, api_key={server.key!r})"
    script = f"import regretless_client; print({client}.select('p').arm)"
    assert run(python, "-c", script, cwd=tmp_path) == "only\n"
    assert "simulate" in run(python.parent / "regretless-client", "--help", cwd=tmp_path)
