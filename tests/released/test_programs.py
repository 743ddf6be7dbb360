"""A program that follows the released user docs keeps working, with either SDK.

Its one step to upgrade is to start the server with `--keyless`, which `Server(key=None)` takes.
"""

import os
import subprocess
import sys

import pytest

from tests import test_docs
from tests.support.server import Server, clean_environment


def python(*arguments, folder, **variables):
    result = subprocess.run(
        [sys.executable, *arguments],
        cwd=folder,
        env=clean_environment(no_proxy="*", **variables),
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, f"{arguments}\n{result.stdout[-1000:]}{result.stderr}"
    return result.stdout


@pytest.fixture(params=["present", "released"])
def _each_sdk(request, release, monkeypatch, tmp_path):
    """Programs import this SDK. The server imports none, so it stays the present one."""
    if request.param == "released":
        monkeypatch.setenv("PYTHONPATH", str(release / "clients"), prepend=os.pathsep)
    found = python("-c", "import regretless_client as sdk; print(sdk.__file__)", folder=tmp_path)
    assert found.startswith(str(release)) == (request.param == "released")


@pytest.mark.usefixtures("_each_sdk")
def test_the_examples_in_the_released_docs_run(release, tmp_path_factory):
    pages = [*release.glob("README.md"), *release.glob("clients/*.md"), *release.glob("docs/*.md")]
    pages = [page for page in pages if any(test_docs.examples(page))]

    assert {"README", "api", "sdk", "structured"} <= {page.stem for page in pages}
    for page in pages:
        test_docs.test_examples_run(page, tmp_path_factory.mktemp(page.stem))


@pytest.mark.usefixtures("_each_sdk")
def test_the_released_programs_run_and_teach_the_service(release, tmp_path):
    programs = set(release.glob("examples/*.py")) - {release / "examples/demo.py"}

    with Server(tmp_path, key=None) as server:
        for program in programs:
            python(program, folder=tmp_path, REGRETLESS_URL=server.url)
        names = [each["name"] for each in server.http.get("/problems").json()["problems"]]
        learned = [server.http.get(f"/problems/{name}").json()["learned"] for name in names]

    assert len(learned) == len(programs) >= 3
    assert all(learned)


def test_the_released_demo_runs(release, tmp_path):
    """Only with the present SDK: it is the SDK that starts this server, and so passes the flag."""
    output = python(release / "examples/demo.py", "--seconds", "0.5", folder=tmp_path)

    assert "Live traffic is flowing" in output


@pytest.mark.parametrize(
    "text", ["arm,click,prob\na,1,0.5\nb,0,0.5\n", "date,a,b\n2024-03-01,3,1\n2024-03-02,4,2\n"]
)
def test_a_file_that_the_released_client_imported_is_not_imported_again(release, tmp_path, text):
    (tmp_path / "old.csv").write_text(text)
    command = ["-c", "from regretless_client.cli import main; main()", "import", "old.csv"]

    with Server(tmp_path, key=None) as server:
        command += ["--url", server.url]
        first = python(*command, folder=tmp_path, PYTHONPATH=str(release / "clients"))
        second = python(*command, folder=tmp_path)

    assert "Imported 2 rounds" in first
    assert "Imported 0 rounds; 2 were" in second
