"""`regretless-client import` and `export`, against a real server."""

import json
import random

import pytest

from regretless_client import Client, NotFoundError
from regretless_client.cli import main
from regretless_client.history import importer
from tests.client.fakes import stalling_server


@pytest.fixture
def client(server):
    with Client(server.url, server.key) as client:
        yield client


@pytest.fixture
def run(server, capsys):
    """Runs a command, checks its exit status, and gives what it printed."""

    def run(*arguments, status=0, url=server.url):
        code = main([*map(str, arguments), "--url", url, "--api-key", server.key])
        printed = "".join(capsys.readouterr())
        assert code == status, printed
        return printed

    return run


@pytest.fixture
def load(run, tmp_path, name):
    """Imports this text into the test's problem."""

    def load(text, *options, status=0):
        path = tmp_path / f"{name}.csv"
        path.write_text(text, encoding="utf-8")
        return run("import", path, *options, status=status)

    return load


def clicks(rows, seed=0):
    rng = random.Random(seed)
    arms = (rng.choice("ab") for _ in range(rows))
    lines = (f"{arm},{int(rng.random() < (0.7 if arm == 'a' else 0.2))},0.5\n" for arm in arms)
    return "arm,click,propensity\n" + "".join(lines)


def test_a_table_creates_its_problem_and_teaches_it(load, client, name):
    printed = load("round,good,bad\n" + "".join(f"{n},0.1,0.9\n" for n in range(30)) + "30,,1\n")
    problem = client.get_problem(name)

    assert "Imported 31 rounds" in printed
    assert "31 of 31 rows" in printed
    assert (problem.feedback, problem.learned) == ("full", 31)
    assert problem.distribution["good"] > 0.9
    assert list(client.decisions(name))[-1]["losses"] == {"bad": 1}


def test_a_log_of_clicks_is_learned_as_rewards(load, client, name):
    load(clicks(400))
    problem = client.get_problem(name)

    assert (problem.metric, problem.learned) == ("reward", 400)
    assert problem.distribution["a"] > 0.7


def test_a_file_that_is_repeated_resaved_grown_or_cut_counts_once(load, client, name):
    load("date,a,b\n2024-03-01,0.30000000000000004,1\n2024-03-02,0,1\n")

    assert "Imported 0 rounds; 2 were" in load(
        "Title\nDatum;b;a\n01.03.2024;1;0,3\n02.03.2024;1,0;0\n"
    )
    assert "Imported 1 rounds; 2 were" in load("a,b\n0.3,1\n0,1\n0,1\n")
    assert "Imported 0 rounds; 1 were" in load("a,b\n0.3,1\n")
    assert client.get_problem(name).learned == 3


def test_different_files_do_not_collide_even_if_they_begin_alike(load, client, name):
    files = [clicks(5) + clicks(40, seed).partition("\n")[2] for seed in (1, 2)]
    files += [f"date,arm,click\n2024-03-0{day},a,0\n" for day in (1, 2)]

    for text in files * 2:
        load(text)

    assert client.get_problem(name).learned == 92


@pytest.mark.parametrize(("choice", "learned"), [("same", 51), ("new", 101)])
def test_an_edited_file_needs_a_decision(load, client, name, choice, learned):
    load(clicks(50))
    edited = clicks(51).replace("0.5", "0.4", 1)

    assert "line 2: this row differs" in load(edited, status=1)
    load(edited, "--treat-as", choice)
    load(edited, "--treat-as", choice)
    assert client.get_problem(name).learned == learned


def rows_of(kind, count):
    """A header and rows: with few different values, with nearly all different, or with dates."""
    rng = random.Random(1)
    if kind == "clicks":
        return clicks(count).splitlines()
    if kind == "amounts":
        return ["arm,loss", *(f"{rng.choice('ab')},{rng.random():.5f}" for _ in range(count))]
    days = (f"2024-03-{1 + n // 20:02}" for n in range(count))
    return ["date,arm,click", *(f"{day},{rng.choice('ab')},{rng.randint(0, 1)}" for day in days)]


EDITS = {
    "sorted": (lambda old, new: sorted(old), 0),
    "reversed": (lambda old, new: old[::-1], 0),
    "top deleted": (lambda old, new: old[30:], 0),
    "both ends deleted": (lambda old, new: old[30:-30], 0),
    "one row deleted": (lambda old, new: old[:3] + old[4:], 0),
    "top deleted and grown": (lambda old, new: old[100:] + new, 60),
    "grown at the top": (lambda old, new: new + old, 60),
}


@pytest.mark.parametrize("kind", ["clicks", "amounts", "dated"])
@pytest.mark.parametrize("edit", EDITS)
def test_moved_rows_are_noticed_and_count_once(load, client, name, kind, edit):
    header, *rows = rows_of(kind, 260)
    change, added = EDITS[edit]
    load("\n".join([header, *rows[:200]]))
    edited = "\n".join([header, *change(rows[:200], rows[200:])])

    assert "--treat-as same" in load(edited, status=1)
    assert f"Imported {added} rounds" in load(edited, "--treat-as", "same")
    assert "Imported 0 rounds" in load(edited, "--treat-as", "same")
    assert client.get_problem(name).learned == 200 + added


@pytest.mark.parametrize("kind", ["clicks", "amounts", "dated"])
def test_files_that_follow_each_other_are_new_until_they_are_joined(load, client, name, kind):
    header, *rows = rows_of(kind, 600)
    for start, end in (0, 200), (200, 340), (340, 500):
        load("\n".join([header, *rows[start:end]]))

    assert "--treat-as same" in load("\n".join([header, *rows]), status=1)
    assert "Imported 100 rounds" in load("\n".join([header, *rows]), "--treat-as", "same")
    assert client.get_problem(name).learned == 600


def test_logs_of_rare_clicks_whose_arms_take_turns_are_told_apart(load, client, name):
    for seed in range(4):
        rng = random.Random(seed)
        rows = (f"{'ab'[n % 2]},{int(rng.random() < 0.2 * (n < 200))}" for n in range(300 + seed))
        load("\n".join(["arm,click", *rows]), *(["--treat-as", "new"] if seed < 3 else []))

    assert client.get_problem(name).learned == 1206


def test_a_file_with_its_newest_rows_first_is_learned_oldest_first(load, client, name):
    days = [f"2024-{month:02}-{day:02}" for month in range(1, 13) for day in range(1, 29)]
    rows = [f"{day},0.1,0.9" if day < "2024-09" else f"{day},0.9,0.1" for day in days]

    load("\n".join(["date,once,now", *reversed(rows)]))

    assert client.get_problem(name).distribution["now"] > 0.9


def test_totals_are_learned_at_a_cost_that_does_not_grow_with_them(load, client, name):
    text = "headline,impressions,clicks\nShort,10000000,500000\nLong,100,20\n"

    assert "Imported 10,000,100 rounds" in load(text)
    assert "Imported 0 rounds; 10,000,100 were" in load(text)
    assert client.get_problem(name).distribution["Long"] > 0.9
    assert len(list(client.decisions(name))) == 4


@pytest.mark.parametrize(("choice", "added"), [("same", 60), ("new", 210)])
def test_later_totals_may_or_may_not_include_the_earlier(load, client, name, choice, added):
    load("ad,views,clicks\na,100,5\nb,50,10\n")
    later = "ad,views,clicks\nb,60,10\na,150,9\n"

    assert "Imported 0 rounds" in load("ad,views,clicks\nb,50,10\na,100,5\n")
    assert "other totals" in load(later, status=1)
    assert f"Imported {added} rounds" in load(later, "--treat-as", choice)
    assert "Imported 0 rounds" in load(later)
    assert client.get_problem(name).learned == 150 + added


def test_daily_totals_that_overlap_count_each_day_once(load, client, name):
    rows = [f"2024-03-0{day},{ad},100,{day}" for day in (1, 2, 3) for ad in "ab"]

    load("\n".join(["day,ad,views,clicks", *rows[:4]]))
    load("\n".join(["day,ad,views,clicks", *rows[2:]]))

    assert client.get_problem(name).learned == 600


def test_a_tables_dates_reach_the_log(load, client, name):
    load("date,naive,seasonal\n2024-03-01,3,1\n2024-03-02,4,2\n")

    assert len(list(client.decisions(name, start="2024-03-01", end="2024-04-01"))) == 2


def test_a_table_of_clicks_must_be_told_its_metric(load, client, name):
    text = "Ad 1,Ad 2\n1,0\n1,0\n0,0\n1,1\n"

    assert "--metric reward" in load(text, status=1)
    load(text, "--metric", "reward")
    assert client.get_problem(name).distribution["Ad 1"] > 0.5


@pytest.mark.parametrize("options", [[], ["--blend"]])
def test_forecasts_are_scored_against_the_actual_value(load, client, name, options):
    text = "week,low,good,actual\n2024-01-01,60,99,100\n2024-01-08,70,111,110\n"

    load(text, *options)
    assert "Imported 1 rounds; 2 were" in load(text + "2024-01-15,80,121,120\n2024-01-22,9,9,\n")

    problem = client.get_problem(name)
    assert (list(problem.arms), problem.feedback) == (
        ["low", "good"],
        "blend" if options else "full",
    )
    assert problem.distribution["good"] > 0.5


def test_a_contextual_problem_takes_a_logs_other_columns(load, client, name):
    text = "user_id,arm,reward,probability,country,tokens,revenue\n7,a,1,0.5,de,120,3\n"
    client.put_problem(name, ["a", "b"], algorithm="contextual", metric="reward", deadline="never")

    assert "not used: 'user_id', 'revenue'." in load(text)
    assert next(client.decisions(name))["context"] == {"country": "de", "tokens": 120}


def test_a_context_is_named_when_dropped_and_refused_where_it_has_no_use(load, client, name):
    text = "arm,reward,country,tokens\na,1,de,120\n"

    assert "not used: 'country', 'tokens'." in load(text)
    assert "does not use `contextual`" in load(text, "--context-column", "country", status=1)
    load(text, "--context-column", "country", "--problem", f"{name}-2")
    assert next(client.decisions(f"{name}-2"))["context"] == {"country": "de"}


def test_an_interrupted_import_goes_on_where_it_stopped(load, client, name, monkeypatch):
    send = Client.record_batch

    def send_then_stop(*arguments):
        send(*arguments)
        raise KeyboardInterrupt

    monkeypatch.setattr(importer, "_BATCH_ROWS", 20)
    with monkeypatch.context() as patch:
        patch.setattr(Client, "record_batch", send_then_stop)
        load(clicks(50), status=130)

    assert "Imported 30 rounds; 20 were" in load(clicks(50))
    assert client.get_problem(name).learned == 50


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("a,oops,,", "not a finite number"),
        ("a,2,,", "range [0, 1]"),
        ("typo,1,,", "--add-arms"),
        ("a\tb,1,,", "printable"),
        ("a,1,8000-01-01,", "future"),
        ("a,1,,first", "also on line 2"),
    ],
)
def test_a_bad_row_is_found_before_anything_is_sent(load, client, name, row, cause):
    client.put_problem(name, ["a", "b"], range=(0, 1))

    printed = load(f"arm,loss,time,round_id\na,0,,first\n{row}\n", status=1)

    assert "line 3" in printed
    assert cause in printed
    assert client.get_problem(name).learned == 0


def test_a_log_with_unusual_names_is_not_taken_for_a_table(load):
    assert "--arm-column who" in load("who,where,loss\na,x,1\na,y,0\nb,y,0\n", status=1)


def test_a_direction_is_never_guessed_or_inverted(load, client, name):
    assert "--metric" in load("arm,outcome\na,1\n", status=1)
    load("arm,outcome\na,1\n", "--metric", "loss", "--dry-run")
    with pytest.raises(NotFoundError):
        client.get_problem(name)

    client.put_problem(name, ["a"])
    assert "taken as reward" in load("arm,click\na,1\n", status=1)
    assert "needs full feedback" in load("a,b\n1,2\n", status=1)
    load("who,ms\nnew,1\n", "--arm-column", "who", "--outcome-column", "ms", "--add-arms")
    assert list(client.get_problem(name).arms) == ["a", "new"]


@pytest.mark.parametrize("feedback", ["bandit", "full"])
def test_an_export_reads_back_into_another_problem(run, client, name, tmp_path, feedback):
    arms = ["=1+1", "'quoted", " spaced ", 'é;"x"']
    client.put_problem(name, arms, feedback=feedback)
    decisions = client.select_batch(
        {"problem": name, "segment": "-s", "eligible": [arm]} for arm in arms
    )
    outcome = {"loss": -1.234} if feedback == "bandit" else {"losses": dict.fromkeys(arms, 1.234)}
    client.feedback_batch({"decision": decision, **outcome} for decision in decisions)
    client.select(name)
    path = tmp_path / "log.csv"

    run("export", name, "-o", path)
    run("import", path, "--problem", f"{name}-copy")

    def essentials(problem):
        fields = ["decision_id", "time", "segment", *outcome]
        fields += ["arm", "probability"] if feedback == "bandit" else []
        return [[row[f] for f in fields] for row in client.decisions(problem, segment="-s")]

    assert len(essentials(name)) == 4
    assert essentials(f"{name}-copy") == essentials(name)
    assert "Imported 0 rounds; 4 were" in run("import", path, "--problem", f"{name}-copy")


def test_held_outcomes_wait_for_a_later_export(run, client, name, tmp_path):
    client.put_problem(name, ["a"], metric="reward", deadline={"seconds": 600, "default": 0})
    client.record(name, arm="a", reward=0)
    client.feedback(client.select(name), reward=1)

    run("export", name, "-o", tmp_path / "log.csv")

    assert "Imported 1 rounds" in run("import", tmp_path / "log.csv", "--problem", f"{name}-copy")


def test_export_filters_by_time(load, run, name):
    load(
        "time,arm,loss\n2024-03-01 00:30,a,1\n2024-03-01 01:30,b,1\n", "--time-zone", "Europe/Paris"
    )

    assert json.loads(run("export", name, "--from", "2024-03-01"))["arm"] == "b"


def test_a_failed_export_spoils_no_file(run, name, tmp_path):
    path = tmp_path / "log.jsonl"
    path.write_text("earlier")
    cut_off = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n3\r\n{}\n\r\n"

    assert "no problem" in run("export", name, "-o", path, status=1)
    with stalling_server(cut_off, b"not a chunk\r\n") as url:
        assert "broke" in run("export", name, "-o", path, status=1, url=url)

    assert [(file, file.read_text()) for file in tmp_path.iterdir()] == [(path, "earlier")]
