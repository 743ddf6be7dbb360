"""Which shape a file is taken to have, and when the reader asks instead."""

import argparse
import re
import shlex
from collections import Counter

import pytest

from regretless_client.tables import (
    Options,
    TableError,
    UnclearFileError,
    add_file_arguments,
    options_from,
    read,
)


@pytest.fixture
def reading(saved):
    """Reads rows that have ` / ` between them, with options as they are typed."""
    parser = argparse.ArgumentParser()
    add_file_arguments(parser)

    def reading(text, options=""):
        path = saved(text.replace(" / ", "\n"))
        return read(path, options_from(parser.parse_args(shlex.split(options))))

    return reading


def sums(reading):
    """For each arm, the sum of its outcomes and their number."""
    totals, counts = Counter(), Counter()
    for row in reading.rounds():
        for arm, outcome in row.outcomes.items():
            totals[arm] += outcome * row.repeats
            counts[arm] += row.repeats
    return {arm: (totals[arm], counts[arm]) for arm in counts}


@pytest.mark.parametrize(
    "text",
    [
        "visitor,group,hour,bought / v1,a,9,0 / v2,b,14,1 / v3,a,20,1",
        "user_id,group,converted / 1,a,0 / 2,b,1 / 3,a,1",
        "userId,testGroup,isConverted / 1,a,False / 2,b,True / 3,a,TRUE",
        "Variant,Age group,Purchased / a,18-24,No / b,25-34,Yes / a,25-34,Yes",
        "variant,revenue / a,$0.00 / b,$1.00 / a,$1",
        "user_id,group,clicked_offer,previously_clicked / 1,a,0,1 / 2,b,1,0 / 3,a,1,0",
        "colour,country,clicked / a,de,0 / b,de,1 / a,fr,1",
        "group,landing_page,converted / a,old,0 / b,new,1 / a,old,1",
        "user_id,variant,sessions,converted / 1,a,5,0 / 2,b,3,1 / 3,a,4,1",
        "variant,previous_purchases,cost_per_click,converted / a,1,2,0 / b,0,2,1 / a,0,3,1",
    ],
)
def test_a_log_is_recognised(reading, text):
    log = reading(text)

    assert (log.shape, log.metric, sums(log)) == ("log", "reward", {"a": (1, 2), "b": (1, 1)})


@pytest.mark.parametrize(
    "text",
    [
        "headline,impressions,clicks / a,1000,50 / b,100,20",
        'Ad name,Impr.,Clicks,CTR,Cost / a,"1,000",50,5%,$9.50 / b,100,20,20%,$3',
        "Ad ID;Ad name;Impressions;Link clicks / 71;a;1 000;50 / 72;b;100;20",
        "variant,visitors,conversion rate / a,1000,0.05 / b,100,0.2",
        "variant,n,CTR (%) / a,1000,5 / b,100,20",
        "variant,converted,count / a,1,50 / a,0,950 / b,1,20 / b,0,80",
        "day,campaign,ad,shown,clicked / 2024-03-01,x,a,400,0 / 2024-03-01,x,b,100,20 / "
        "2024-03-02,x,a,600,50 / 2024-03-02,x,b,0,0",
        "subject,sent,opens / a,1000,50 / b,100,20 / Total: account,1100,70",
        "ad,impressions,clicks / ,1100,70 / a,1000,50 / b,100,20",
    ],
)
def test_totals_are_recognised(reading, text):
    totals = reading(text)

    assert (totals.shape, totals.metric) == ("totals", "reward")
    assert sums(totals) == {"a": (50, 1000), "b": (20, 100)}
    assert len(list(totals.rounds())) <= 6


@pytest.mark.parametrize(
    ("text", "options", "errors"),
    [
        ("week,a,b,actual / 2024-01-01,60,99,100 / 2024-01-08,70,112,110", "", (80, 3)),
        ("y_true,a,b,a_error,b_upper / 100,60,99,40,120 / 110,70,112,40,130", "", (80, 3)),
        ("Actual sales,a,b / 100,60,99 / 110,70,112 / ,80,120", "--error squared", (3200, 5)),
        ("demand,a,b / 100,60,99 / 110,70,112", "--actual-column demand", (80, 3)),
    ],
)
def test_forecasts_are_recognised(reading, text, options, errors):
    forecasts = reading(text, options)

    assert (forecasts.shape, forecasts.metric) == ("forecasts", "loss")
    assert sums(forecasts) == {"a": (errors[0], 2), "b": (errors[1], 2)}


@pytest.mark.parametrize(
    ("text", "metric"),
    [
        ("date,naive,seasonal / 2024-03-01,3,1", "loss"),
        ("naive,arima" + " / 9,4 / 2,7" * 5, "loss"),
        ("question,model_a,model_b / Why?,0.3,0.1 / How?,2,1", "loss"),
        ("control,treatment / 3,1 / 2,1", "loss"),
        ("error_a,error_b / 0,1 / 1,1", "loss"),
        ("Ad 1,Ad 2 / 1,0 / 1,0 / 0,0 / 1,1", None),
        ("a,b / True,False / False,False", None),
        ("revenue_a,revenue_b / 12,30 / 14,2", None),
    ],
)
def test_a_tables_numbers_are_losses_unless_they_may_not_be(reading, text, metric):
    table = reading(text)

    assert (table.shape, table.metric, len(table.arms)) == ("table", metric, 2)


@pytest.mark.parametrize(
    ("text", "offered"),
    [
        (
            "variant,clicks,conversions / A,3,0 / B,2,1",
            "log --arm-column variant --outcome-column c",
        ),
        ("group,converted,revenue / a,1,9.5 / b,0,0 / a,0,0", "--outcome-column revenue"),
        ("variant,group,click / a,x,1 / a,y,0 / b,y,0", "--arm-column group"),
        ("who,where,hour,ok / a,x,9,0 / b,x,14,1 / a,y,20,1", "who --outcome-column ok"),
        ("country,converted / de,1 / de,0 / fr,0", "--arm-column country"),
        ("ad,impressions,clicks,conversions / a,900,50,2 / b,100,20,3", "conversions --trials"),
        ("Anzeige,gezeigt,geklickt / a,1000,50 / b,100,20", "geklickt --trials-column gezeigt"),
        ("ad,impressions,revenue / a,1000,50 / b,100,20", "only as successes among trials"),
        ("variant,conversions / a,120 / b,150", "looks like a total"),
        ("model,mae / a,1.5 / b,2.5 / c,2", "as in a summary"),
        ("date,sales,arima,prophet / 2024-03-01,10,9,12", "--actual-column sales"),
        ("forecast_a,forecast_b / 10,12 / 11,13", "looks like a forecast"),
        ("naive,arima" + " / 101,104 / 120,117" * 5, "no actual value"),
        ("ridge,lasso" + " / 101,104 / 120,117" * 5, "no actual value"),
        ("mine,yours" + "".join(f" / {90 * n + 7},{92 * n}" for n in range(1, 13)), "no actual"),
        ("campaign,clicks,cost / a,100,50.5 / b,200,70.1", "'clicks' looks like a total"),
        ("year,month,a,b / 2023,12,3,1 / 2024,1,4,2", "--kind table --ignore month\n"),
        ("question,a,b / 7,0.9,0.8 / 2,0.7,0.9", "--kind table --ignore question\n"),
        ("visitors_a,orders_a,visitors_b,orders_b / 100,3,90,4", "measure different things"),
        ("actual,a,b,rain" + " / 100,90,105,3 / 110,95,108,0" * 3, "--arm a --arm b\n"),
        ("x,z" + " / 0,35 / 1,41" * 5, "measure different things"),
    ],
)
def test_each_reading_of_an_unclear_file_comes_with_options_that_select_it(reading, text, offered):
    with pytest.raises(UnclearFileError) as refusal:
        reading(text)
    choices = re.findall(r"^  (.+?)(?: \(but .*\))?:\n    (--kind .*)", str(refusal.value), re.M)

    assert offered in str(refusal.value)
    assert choices
    for description, options in choices:
        chosen = reading(text, options)
        assert re.findall("'.*?'", description) == re.findall(
            "'.*?'", chosen.description.partition(", timed")[0]
        )
        assert sums(chosen)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("ad,views,revenue / a,90,50 / b,10,2", "--outcome-column revenue", "total of amounts"),
        ("ad,views,clicks / a,9,50", "--outcome-column clicks --kind totals", "line 2: .*the 9 in"),
        ("ad,views,ctr / a,900,5.5 / b,100,2", "", "line 2: .*percent"),
        ("ad,views,clicks / a,90,5 / Total,90,5 / b,10,2", "", "line 3: .*summary"),
        ("os,ad,views,clicks / x,a,90,5 / x,Total,90,5 / y,b,10,2", "", "line 3: .*summary"),
        ("ad,views,clicks / a,90,5 / a,9,1 / a Total,99,6 / b,10,2", "", "line 4: .*summary"),
        ("ad,views,clicks / a,90,5 / b,10,", "", "line 3: .*--empty-outcome"),
        ("ad,views,clicks / a,90.5,5 / b,10,2", "", "line 2: .*whole number"),
        ("group,click / old,1 / Old,0 / new,1", "", "line 3: .*only in case"),
        ("date,model,forecast,actual / 2024-03-01,a,9,10 / 2024-03-01,b,8,10", "", "pivot"),
        ("a,b,actual / 1,2,3", "--metric reward", "is a loss"),
        ("a,b,actual / 1,2,3", "--arm-column a --actual-column actual", "different kinds"),
        ("ward,predicted_use / a,2.5 / a,3 / b,1", "", "found no arms"),
        ("name,city / Ann,Rome", "", "'city' \\(text\\)"),
    ],
)
def test_what_cannot_be_read_honestly_is_refused(reading, text, options, message):
    with pytest.raises(TableError, match=message):
        sums(reading(text, options))


def test_columns_that_move_together_are_losses_if_their_names_or_the_user_say_so(reading):
    rows = "".join(f" / {90 * n + 7},{92 * n}" for n in range(1, 13))

    assert reading("cost_a,cost_b" + rows).metric == "loss"
    assert reading("a,b" + rows, "--metric loss").metric == "loss"
    assert reading("a,b" + " / 101,104 / 103,100 / 99,102" * 4).metric == "loss"


def test_daily_totals_of_a_rare_event_are_not_taken_for_a_log(reading):
    rows = [f"{ad},{900 + day},1.2,{int(day == 3)}" for day in range(30) for ad in "ab"]

    totals = reading(" / ".join(["ad,impressions,frequency,website purchases", *rows]))

    assert sums(totals) == {"a": (1, 27_435), "b": (1, 27_435)}


def test_an_empty_outcome_is_zero_or_unknown_as_the_user_says(reading):
    text = "variant,revenue / a,5 / a, / b,2"

    assert sums(reading(text, "--empty-outcome zero"))["a"] == (5, 2)
    assert sums(reading(text, "--empty-outcome skip"))["a"] == (5, 1)


def test_a_log_that_is_sorted_by_its_arm_is_recognised(reading):
    rows = [f"{arm},{n % 2}" for arm in ("red", "blue") for n in range(3000)]

    assert sums(reading(" / ".join(["colour,click", *rows]))).keys() == {"red", "blue"}


def test_a_problems_arms_show_which_column_names_them(saved):
    path = saved("who,where,click\na,x,1\na,y,0\nb,y,0\n")

    assert sums(read(path, Options(known_arms=["x", "y"]))).keys() == {"x", "y"}


def test_every_unused_column_and_line_is_named(reading):
    text = "id,ad,views,clicks,cost, / 1,a,90,5,2,x / 2,b,10,2,1,y / Total,,100,7,3,"

    assert str(reading(text.replace("cost,", "cost,note"))).endswith(
        "Columns not used: 'id', 'cost', 'note'. Lines left out as grand totals or footnotes: 4."
    )


def test_a_logged_decision_has_its_eligible_arms_and_context(reading):
    text = 'arm,loss,eligible,zip,size,more / a,2,a|b,01234,7,"{""tier"": ""pro""}"'
    options = "--context-column zip --context-column size --context-column more"

    [decision] = reading(text, options).decisions()

    assert (decision.arm, decision.outcome, decision.eligible) == ("a", 2, ("a", "b"))
    assert decision.context == {"zip": "01234", "size": 7, "tier": "pro"}
