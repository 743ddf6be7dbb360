"""The reader of files: cells, rows and the ways in which spreadsheets save them."""

import tracemalloc
from datetime import UTC, datetime

import pytest

from regretless_client.tables import Format, Options, TableError, read

CLEAN = "a,größer\n0.5,1200.25\n,-2\n"
LOSSES = [(0.5, 1200.25), (None, -2.0)]


def losses(table):
    return [tuple(map(row.outcomes.get, table.arms)) for row in table.rounds()]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        "a;größer\n0,5;1.200,25\n;−2\n",
        "sep=;\na;größer\n0,5;1\u202f200,25\n;-2\n",
        'a,größer\n"0,5","1200,25"\n,-2\n',
        'a, größer\n50%, "1,200.25"\nNA, -2e0',
        "Losses for March\n\n" + CLEAN,
        "Losses, by model;;\n;;\nday;a;größer\n1;0,5;1200,25\n;;\n2;;-2\n3;;\n\n",
        "Exported,2024\ndate,a,größer\n2024-03-01,0.5,1200.25\n2024-03-02,,-2\n",
        "Datum;a;größer\n01.03.2024;0,5;1200,25\n02.03.2024;;-2\n",
        ",a,größer\n0,0.5,1200.25\n1,,-2\n",
        "a,größer,note,\n0.5,1200.25,fine,\n,-2,,\n",
        "a,größer\n0.5,1200.25\na,größer\n,-2\n",
        'a,größer\n$0.50,"$1,200.25"\n--,-$2\n',
        "a;größer\n0,50 €;1.200,25 €\n-;(2,00 €)\n",
        "day,a,größer\nMon,0.5,1200.25\nTue,,-2\nTotal,0.5,1198.25\n\nSource: our records\n",
    ],
)
def test_a_table_as_people_save_it_reads_like_a_clean_one(saved, text):
    table = read(saved(text))

    assert table.arms == ("a", "größer")
    assert losses(table) == losses(table) == LOSSES


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_excels_encodings_are_named_in_the_error_and_read_on_request(saved, encoding):
    path = saved(CLEAN, encoding)

    with pytest.raises(TableError, match=f"line 1: .*--encoding.*{encoding}"):
        read(path)
    assert losses(read(path, Options(format=Format(encoding=encoding)))) == LOSSES


def test_a_late_undecodable_byte_is_found_on_its_line(saved):
    path = saved("a,b,note\n" + "1,2,fine\n" * 5000 + "1,2,café\n", "cp1252")

    with pytest.raises(TableError, match="line 5002: "):
        losses(read(path))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header"),
        ('{"arm": "a", "reward": 1}\n', "this is JSON"),
        ("a,b\n", "line 1: there are no rows"),
        ("0.1,0.2\n0.3,0.4\n", "line 1: .*--header-line 1"),
        ("a,a\n1,2\n", "line 1: more than one column is named 'a'"),
        ("a,b\n1,2\n\n3,oops\n", "line 4: 'oops' in column 'b'"),
        ("a,b\n$1,$2\n$3,€4\n", "line 3: '€4' .*not in \\$"),
        ("a,b\n1,2\n3,NaN\n", "line 3: 'NaN'"),
        ("a,b\n1,2\n3,1e999\n", "line 3: '1e999'"),
        ("a,b,c\n1,2,12 ms\n3,4,15 ms\n", "line 2: '12 ms' in column 'c'"),
        ("a,b\n1,2\n3\n", "line 3: .*2 cells, but this row has 1"),
        ("a,b\n1,2\n1,2\n3,4,5\n", "line 4: .*this row has 3"),
        ('a,b\n1,2\n3,"4\n5,6\n', "line 3: .*quotation"),
        ("a;b\n1.234;5\n", "line 2: '1.234' .*--decimal"),
        ("a;b\n0,5;1\n0.5;1\n", "line 3: '0.5' .*decimal comma"),
        ("day,a,b\nMon,1,2\nTotal,1,2\nTue,1,2\n", "line 3: 'Total'"),
        ("date,a\n2024-03-01,1\n", "two or more columns of numbers"),
    ],
)
def test_a_fault_is_named_with_its_line(saved, text, message):
    with pytest.raises(TableError, match=message):
        losses(read(saved(text)))


def test_options_settle_what_is_ambiguous(saved):
    assert losses(read(saved("a;b\n1.234;5\n"), Options(format=Format(decimal="comma")))) == [
        (1234, 5)
    ]
    assert read(saved("0.1,0.01\n1,2\n"), Options(format=Format(header_line=1))).arms == (
        "0.1",
        "0.01",
    )
    assert read(saved("id,b,c\n7,1,2\n"), Options(arms=["id", "c"])).unused == ("b",)
    assert read(saved("a,b,c\n7,1,2\n"), Options(ignore=["a"])).arms == ("b", "c")


def test_a_later_row_settles_the_decimal_mark(saved):
    path = saved("a;b\n" + "1.234;5\n" * 500 + "0,5;1\n")

    assert losses(read(path))[0] == (1234, 5)


def test_an_arm_may_have_a_counters_name(saved):
    assert read(saved("day,week\n5,3\n2,9\n4,1\n")).arms == ("day", "week")


def test_a_table_may_be_as_wide_as_a_problem(saved):
    header = ",".join(f"a_rather_long_name_{n}" for n in range(10_000))

    assert len(read(saved(f"{header}\n{','.join('1' * 10_000)}\n")).arms) == 10_000


def test_a_table_is_streamed(saved):
    path = saved("a,b,note\n" + f"0.5,1,{'x' * 200}\n" * 20_000)
    tracemalloc.start()
    rows = sum(1 for _ in read(path).rounds())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert rows == 20_000
    assert peak < path.stat().st_size / 4


def test_a_logs_columns_are_guessed_or_given(saved):
    path = saved("Item ID;Click;Propensity;When\n007;FALSE;0,25;01/03/2024\nNA;;;\n")
    log = read(path, Options(columns={"time": "When"}, time_format="%d/%m/%Y"))

    assert log.metric == "reward"
    assert [(row.outcomes, row.probability, row.time) for row in log.rounds()] == [
        ({"007": 0}, 0.25, datetime(2024, 3, 1, tzinfo=UTC)),
        ({}, None, None),
    ]


@pytest.mark.parametrize(
    ("cells", "first"),
    [
        (["2024-03-01", "2024-03-02 10:00"], "2024-03-01T00:00Z"),
        (["2024-03-01T14:30:00+01:00"], "2024-03-01T13:30Z"),
        (["2024-03-01 14:30:00 UTC"], "2024-03-01T14:30Z"),
        (["2024/3/1 9:05"], "2024-03-01T09:05Z"),
        (["20240301"], "2024-03-01T00:00Z"),
        (["2024-03", "2024-04"], "2024-03-01T00:00Z"),
        (["01.03.2024"], "2024-03-01T00:00Z"),
        (["01/03/2024", "13/03/2024"], "2024-03-01T00:00Z"),
        (["3/1/24 12:30 AM", "3/13/24 2:30 PM"], "2024-03-01T00:30Z"),
        (["3/1/2024"] * 3000 + ["3/13/2024"] + ["3/1/2024"] * 3000, "2024-03-01T00:00Z"),
        (["1-Mar-24"], "2024-03-01T00:00Z"),
        (['"Friday, March 1st, 2024"'], "2024-03-01T00:00Z"),
        (['"Fri, 01 Mar 2024 14:30:00 GMT"'], "2024-03-01T14:30Z"),
        (["1709303400"], "2024-03-01T14:30Z"),
        (["1709303400000"], "2024-03-01T14:30Z"),
        (["45352.5"], "2024-03-01T12:00Z"),
    ],
)
def test_dates_are_kept_however_they_are_written(saved, cells, first):
    table = read(saved("date,a,b\n" + "".join(f"{cell},3,1\n" for cell in cells)))

    assert table.arms == ("a", "b")
    assert min(table.rounds()).time == datetime.fromisoformat(first)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("arm,x,z\na,1,2\n", "--outcome-column"),
        ("arm,loss,eligible\na,1,b|c\n", "line 2: .*does not list the arm"),
        ("arm,click\na,1\nb,\n", "line 3: .*--empty-outcome zero"),
        ("arm,loss,date\na,1,1. März 2024\n", "line 2: .*--time-format"),
        ("arm,loss,prob\na,1,0\n", "line 2: '0' .*not a probability"),
        ("arm,loss\na,1\n,1\n", "line 3: .*no arm"),
        ("arm,loss,date\na,1,01/02/2024\n", "line 2: .*--time-format %d/%m/%Y or"),
    ],
)
def test_a_fault_in_a_log_is_named_with_its_line(saved, text, message):
    with pytest.raises(TableError, match=message):
        list(read(saved(text)).rounds())
