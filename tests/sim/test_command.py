"""`regretless-client simulate`, as a user runs it."""

import json
import os
import signal
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from regretless_client.cli import main
from regretless_client.sim import throwaway
from regretless_client.sim.catalogue import ENVIRONMENTS
from tests.support.server import eventually

MAIN = "from regretless_client.cli import main; raise SystemExit(main())"


@pytest.fixture
def simulate(server, capsys):
    def run(*arguments):
        access = ["--url", server.url, "--api-key", server.key or ""]
        assert main(["simulate", *access, *map(str, arguments)]) == 0
        return capsys.readouterr()

    return run


def test_json_has_the_regrets_and_says_when_speed_cost_learning(simulate):
    output = simulate("bern8", "-a", "auto,uniform", "--rounds", 40, "--batch", 10, "--json", "-")
    report = json.loads(output.out)
    auto, uniform = report["results"]
    assert uniform["pseudo"]["mean"] == pytest.approx(40 * 0.125 * 7 / 8)
    assert auto["expected"]["mean"] == pytest.approx(sum(auto["realised"]) / 5)
    low, high = auto["expected"]["interval"]
    assert low < auto["expected"]["mean"] < high
    assert len(auto["dynamic"]["curve"]) == len(report["checkpoints"])
    assert "10 rounds are decided at a time" in report["notes"][0]
    assert report["notes"][0] in output.err


def test_a_spreadsheets_table_gives_the_result_of_a_clean_one(simulate, tmp_path):
    clean, saved = tmp_path / "clean.csv", tmp_path / "saved.csv"
    clean.write_text("a,b,c\n1.5,20,3\n,0.25,7\n4,2,\n9,1.5,2\n")
    saved.write_bytes(
        "\ufeffLatency;;;\r\n\r\ndate;a;b;c\r\n2024-01-01;1,5;20;3\r\n2024-01-02;;0,25;7\r\n"
        ";;;\r\n2024-01-03;4;2;\r\n2024-01-04;9;1,5;2\r\n".encode()
    )
    first, second = (
        json.loads(simulate(path, "-a", "auto,cbms,exp3,thompson,uniform", "--json", "-").out)
        for path in (clean, saved)
    )
    assert first["results"] == second["results"]
    assert first["results"][-1]["dynamic"]["mean"] == pytest.approx(
        (24.5 / 3 - 1.5) + (7.25 / 2 - 0.25) + (3 - 2) + (12.5 / 3 - 1.5)
    )


def test_names_stay_text_in_the_terminal_and_in_plots(simulate, tmp_path):
    names = ["[/bold] :smile:", r"$\oops$", "_hidden", "<b>&"]
    (tmp_path / "[red].csv").write_text(",".join(names) + "\n" + "0,2,2,2\n" * 20)
    output = simulate(tmp_path / "[red].csv", "-a", "ftl", "--plot", tmp_path / "plot.svg").out
    assert names[0] in output
    assert "[red]: 4 arms" in output
    assert set(names) <= set(ElementTree.parse(tmp_path / "plot.svg").getroot().itertext())


def test_a_world_with_parameters_shows_one_regret_and_no_arms(simulate, tmp_path):
    output = simulate("tune-price", "--rounds", 5, "--plot", tmp_path / "plot.svg").out
    shown = output + "".join(ElementTree.parse(tmp_path / "plot.svg").getroot().itertext())
    assert shown.count("1 parameter, 5 rounds") == shown.count("each round's best point") == 2
    assert not [word for word in ("Pseudo", "Most played", "traffic") if word in shown]


def test_large_regrets_are_shown_in_a_stated_unit(simulate, tmp_path):
    (tmp_path / "large.csv").write_text("a,b\n0,5000000\n")
    output = simulate(tmp_path / "large.csv", "-a", "uniform").out
    assert "in units of 1,000,000" in output
    assert "2.50 ± 0.00" in output


def test_the_list_names_every_environment(capsys):
    assert main(["simulate", "--list"]) == 0
    assert set(ENVIRONMENTS) <= set(capsys.readouterr().out.split())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("nowhere", "neither a file nor an environment"),
        ("tune-bowl -a thompson", "this environment has parameters"),
        ("bern8 --budget 5", "only to the `corruption`"),
        ("bern8 --keep", "Pass its --url"),
        ("bern8 --plot plot.txt", "ends in .png"),
        ("bern8 --rewards", "only to a CSV file"),
        ("good.csv --rounds 3", "the table has 2"),
        ("good.csv --json good.csv", "names the table itself"),
        ("bad.csv", "line 3"),
        ("log.csv", "regretless-client evaluate"),
        ("log.csv --outcome-column clicks", "regretless-client evaluate"),
        ("clicks.csv", "--metric reward"),
        ("huge.csv", "Line 2: 1e+300 in column 'b'"),
    ],
)
def test_a_mistake_is_explained(arguments, message, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "good.csv").write_text("a,b\n1,2\n3,4\n")
    (tmp_path / "bad.csv").write_text("a,b\n1,2\n3,slow\n")
    (tmp_path / "log.csv").write_text("variant,clicks,conversions\nA,3,0\nB,2,1\n")
    (tmp_path / "clicks.csv").write_text("Ad 1,Ad 2\n1,0\n1,1\n")
    (tmp_path / "huge.csv").write_text("a,b\n1,1e300\n")
    assert main(["simulate", *arguments.split()]) == 1
    assert message in capsys.readouterr().err


def test_without_the_extra_it_says_how_to_install_it():
    program = f"import sys; sys.modules['numpy'] = None; {MAIN}"
    run = subprocess.run([sys.executable, "-c", program, "simulate"], capture_output=True)
    assert run.returncode == 1
    assert b"[sim]" in run.stderr


def test_without_a_server_to_start_it_says_so(monkeypatch, capsys):
    monkeypatch.setattr(throwaway.shutil, "which", lambda *names, **options: None)
    assert main(["simulate"]) == 1
    assert "install the `regretless` package" in capsys.readouterr().err


@pytest.fixture
def start(tmp_path):
    """Run the command in a process group of its own, which must be empty when it ends."""
    processes = []

    def launch(*arguments, **variables):
        process = subprocess.Popen(
            [sys.executable, "-c", MAIN, "simulate", *arguments],
            cwd=tmp_path,
            env=os.environ | {"TMPDIR": str(tmp_path), **variables},
            stdout=subprocess.PIPE,
            start_new_session=True,
            # A test run in the background would otherwise pass on an ignored SIGINT.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        processes.append(process)
        return process

    yield launch
    with pytest.raises(ProcessLookupError):
        os.killpg(processes[0].pid, signal.SIGKILL)
    assert not list(tmp_path.iterdir())


def test_the_throwaway_server_ignores_the_users_settings(start):
    process = start("--rounds", "5", REGRETLESS_ADMIN_KEY="k" * 40, REGRETLESS_WORKERS="many")
    assert b"tsallis-inf" in process.communicate()[0]
    assert process.returncode == 0


@pytest.mark.parametrize(
    ("send", "number"), [(os.kill, signal.SIGTERM), (os.killpg, signal.SIGINT)]
)
def test_the_throwaway_server_stops_when_play_is_interrupted(start, tmp_path, send, number):
    process = start("--rounds", "100000", "--seeds", "1")
    eventually(lambda: any(log.stat().st_size > 1e6 for log in tmp_path.glob("*/*.db-wal")))
    send(process.pid, number)
    process.communicate()
    assert process.returncode == 128 + number
