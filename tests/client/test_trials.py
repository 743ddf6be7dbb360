"""Parameters through the SDK, and past trials through `import`."""

from unicodedata import normalize

import numpy as np
import pandas as pd
import pytest

from tests.client.fakes import FakeService
from tests.support.api import Problem
from tests.support.exports import command

PARAMETERS = {
    "mode": {"choices": ["max", "sum", 32, True]},
    "learning rate": {"low": 1e-5, "high": 1, "log": True},
    "depth": {"low": 1, "high": 8, "integer": True},
}
TRIALS = [
    ({"mode": "max", "learning rate": 0.5, "depth": 2}, 1.25),
    ({"mode": 32, "learning rate": 1e-5, "depth": 8}, 0.5),
    ({"mode": True, "learning rate": 0.03, "depth": 1}, 3),
    ({"mode": "sum", "learning rate": 1, "depth": 2}, 0),
]
CLEAN = "mode,learning rate,depth,loss\nmax,0.5,2,1.25\n32,1e-05,8,0.5\ntrue,0.03,1,3\nsum,1,2,0\n"
SAVED = {
    "clean": CLEAN,
    "German Excel": "\ufeffMode;Learning_Rate;Depth;Latency (ms)\r\nmax;0,5;2;1,25\r\n"
    "32;1,00E-05;8;0,5\r\nWAHR;0,03;1;3\r\nSum;1;2;0\r\n;;;\r\n",
    "Optuna": ",number,value,duration,params_depth,params_learning rate,params_mode,state\n"
    "0,0,1.25,0 days,2.0,0.5,max,COMPLETE\n1,1,0.5,0 days,8.0,1e-05,32.0,COMPLETE\n"
    "2,2,,0 days,,,,FAIL\n3,3,9.0,0 days,1.0,0.1,max,PRUNED\n"
    "4,4,3.0,0 days,1.0,0.03,True,COMPLETE\n5,5,0.0,0 days,2.0,1.0,sum,COMPLETE\n",
}


@pytest.fixture
def problem(server):
    return Problem(server.http).create(parameters=PARAMETERS)


def test_the_sdk_declares_selects_and_reports(connect, server, name):
    client = connect(server.url, server.key)
    ranges = {
        "x": {"low": np.float32(0), "high": np.int64(4), "start": 1},
        "y": {"low": 0, "high": 1},
    }
    declared = client.put_problem(name, parameters=ranges, feedback="gradient")
    assert (declared.parameters, declared.recommended) == (ranges, {"x": 1, "y": 0.5})
    decision = client.select(name, fallback={"x": 0, "y": 0})
    assert (decision.value, decision.is_fallback) == (declared.recommended, False)
    client.feedback(decision, gradient=pd.Series({"x": -1.0, "y": 0.0}))
    client.record(
        name, value=pd.Series({"x": 1.5, "y": 0.5}), gradient={"x": np.float32(-1), "y": 0}
    )
    changed = client.patch_problem(name, parameters={"y": None})
    assert (changed.learned, list(changed.recommended)) == (2, ["x"])
    assert changed.recommended["x"] > 1


def test_a_fallback_is_a_value_for_each_parameter(connect):
    client = connect(handler=FakeService(OSError("down")))
    decision = client.select("p", fallback={"timeout": 5, "cache": "lru"})
    assert (decision.value, decision.is_fallback) == ({"timeout": 5, "cache": "lru"}, True)
    assert client.feedback(decision, loss=1).status == "skipped"


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_trials_are_imported_once_however_they_were_saved(server, problem, saved, text):
    for _ in range(2):
        assert command(server, "import", saved(text), "--problem", problem.name) == 0
    logged = [(each["value"], each["loss"]) for each in problem.log()]
    assert logged == TRIALS
    assert [type(value["mode"]) for value, _ in logged] == [str, int, bool, str]
    assert problem.get()["learned"] == 4


def test_accents_match_however_they_are_composed(server, saved):
    problem = Problem(server.http).create(parameters={"größe": {"choices": ["früh", "spät"]}})
    file = saved(normalize("NFD", "Größe,loss\nspät,1\n"))
    assert command(server, "import", file, "--problem", problem.name) == 0
    assert [each["value"] for each in problem.log()] == [{"größe": "spät"}]


def test_trials_for_no_problem_say_to_declare_it(server, name, saved, capsys):
    assert command(server, "import", saved(SAVED["Optuna"]), "--problem", name) != 0
    assert "declare the problem" in capsys.readouterr().err


def test_other_trials_with_the_same_outcomes_are_new(server, problem, saved):
    other = CLEAN.replace(",2,", ",3,").replace(",8,", ",7,").replace("0.03,1,", "0.03,4,")
    for text in (CLEAN, other):
        assert command(server, "import", saved(text), "--problem", problem.name) == 0
    assert problem.get()["learned"] == 8


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("0.03", "30", "outside the range"),
        ("0.03", "", "must say what was tried"),
        (",8,", ",7.5,", "not an integer"),
        ("true", "min", "not one of the choices"),
        ("depth", "deep", "no column for the parameter 'depth'"),
        ("loss", "reward", "--metric loss"),
    ],
)
def test_a_faulty_file_is_refused_whole(server, problem, saved, capsys, old, new, cause):
    assert command(server, "import", saved(CLEAN.replace(old, new)), "--problem", problem.name) != 0
    assert cause in capsys.readouterr().err
    assert problem.log() == []
