"""The examples in the docs work, in page order, on a fresh server; and the links lead somewhere."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.server import Server, clean_environment

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "clients/README.md", *sorted(ROOT.glob("docs/*.md"))]
_BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
_STRICT_SHELL = 'set -e; curl() { command curl --silent --show-error --fail-with-body "$@"; }\n'


def examples(page):
    """All Python, and the shell blocks that call the service."""
    blocks = _BLOCK.findall(page.read_text())
    python = [code for language, code in blocks if language == "python"]
    shell = [code for language, code in blocks if language == "sh" and "curl " in code]
    return python, shell


@pytest.mark.parametrize(
    "page", [each for each in PAGES if any(examples(each))], ids=lambda p: p.stem
)
def test_examples_run(page, tmp_path):
    python, shell = examples(page)
    with Server(tmp_path, key=None) as server:
        environment = clean_environment(REGRETLESS_URL=server.url, no_proxy="*")
        script = _STRICT_SHELL + "".join(shell).replace(
            "localhost:8000", f"localhost:{server.port}"
        )
        for command in (["bash", "-c", script], [sys.executable, "-c", "".join(python)]):
            result = subprocess.run(
                command, cwd=tmp_path, env=environment, capture_output=True, text=True
            )
            assert result.returncode == 0, result.stdout[-1000:] + result.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings
            ]
