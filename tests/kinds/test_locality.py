"""No code outside a kind's own modules names that kind, apart from the one table of kinds."""

import ast
import inspect
import re
from pathlib import Path

import pytest

import regretless
from regretless.core import kinds
from regretless.core.schemas.declarations import Declaration
from regretless.core.schemas.requests import FeedbackRequest
from regretless.learners.registry import LEARNERS

SOURCE = Path(regretless.__file__).parent
# Only the bare name as a string counts for an everyday word, or for a field of the HTTP API, which
# the schemas must spell out.
EVERYDAY_WORDS = {"bandit", "full", *FeedbackRequest.model_fields, *Declaration.model_fields}
API_FIELDS = re.compile("|".join([*kinds.KIND_SETTINGS, "self_duels"]))
# In the OpenAPI document, a query's fields are its "parameters".
NAMESAKES = {"parameters": {SOURCE / "api/openapi.py", SOURCE / "api/undeclared.py"}}


def own_modules():
    """By the name of each kind, and of each learner that is not a default."""
    parts = {kind.name: [kind.action_space, kind.feedback_model] for kind in kinds.KINDS}
    for (name, kind), learner in LEARNERS.items():
        parts[kind] += [each for each in learner.__mro__ if each is learner or "kind" in vars(each)]
        if name != "auto":
            parts.setdefault(name, []).append(learner)
    return {name: {Path(inspect.getfile(each)) for each in own} for name, own in parts.items()}


def python_tokens(path):
    """Its strings and its identifiers, without docstrings and comments."""
    nodes = list(ast.walk(ast.parse(path.read_text())))
    docstrings = {id(node.value) for node in nodes if isinstance(node, ast.Expr)}
    strings, identifiers = [], []
    for node in nodes:
        if not isinstance(node, ast.Constant):
            identifiers += [value for _, value in ast.iter_fields(node) if isinstance(value, str)]
        elif isinstance(node.value, str) and id(node) not in docstrings:
            strings.append(node.value)
    return strings, identifiers


def script_tokens(path):
    code = re.sub(r"(?m)(^|\s)//.*|/\*(?s:.*?)\*/", "", path.read_text())
    return re.findall(r'"([^"\n]*)"', code), code.split()


def names(name, strings, identifiers):
    if name in strings or name in EVERYDAY_WORDS:
        return name in strings
    text = API_FIELDS.sub("", " ".join([*strings, *identifiers]))
    words = re.findall(r"[a-z0-9]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower())
    return name in words or f"{name}s" in words


@pytest.fixture(scope="module")
def tokens():
    python = {path: python_tokens(path) for path in SOURCE.rglob("*.py")}
    return python | {path: script_tokens(path) for path in SOURCE.rglob("*.js")}


@pytest.mark.parametrize(("name", "own"), own_modules().items(), ids=own_modules())
def test_only_its_own_modules_name_it(tokens, name, own):
    naming = {path for path, found in tokens.items() if names(name, *found)}
    assert naming, "the search cannot even find where it is declared"
    strangers = naming - own - {Path(kinds.__file__)} - NAMESAKES.get(name, set())
    assert not [str(path.relative_to(SOURCE)) for path in strangers]


def test_nothing_compares_a_kind_by_its_name(tokens):
    comparison = re.compile(r"\.kind(\.name)? *(==|!=|in |not in )(?!=? \w+\.kind\b)")
    assert not [path.name for path in tokens if comparison.search(path.read_text())]
