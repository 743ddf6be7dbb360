"""The programs in examples/, against a real server."""

import asyncio

import pytest

from examples import (
    budget_router,
    checkout_test,
    headline_test,
    learning_rate,
    model_routing,
    tune_classifier,
)


@pytest.fixture(autouse=True)
def _environment(server, monkeypatch):
    monkeypatch.setenv("REGRETLESS_URL", server.url)
    monkeypatch.setenv("REGRETLESS_API_KEY", server.key or "")


def test_routing_follows_the_best_model_through_an_outage_and_keeps_the_canary_small():
    shares = asyncio.run(model_routing.main())

    assert shares["normal"]["large"] > 0.7
    assert shares["outage"]["medium"] > 0.6
    assert shares["outage"].get("large", 0) < 0.1
    assert shares["recovered"]["large"] > 0.8
    assert 0.05 < shares["canary"]["canary"] < 0.14
    assert shares["released"]["canary"] > 0.7


def test_the_router_spends_its_budget_on_whichever_model_buys_most():
    launch, dearer, richer = budget_router.main().values()

    assert [launch["cost"], dearer["cost"], richer["cost"]] == pytest.approx([1, 1, 3], rel=0.12)
    assert launch["medium"] > 0.35
    assert dearer["large"] > 2 * dearer.get("medium", 0)
    assert richer["large"] > 0.45


def test_the_best_headline_wins_although_its_clicks_are_slowest():
    problem = asyncio.run(headline_test.main())

    assert problem.learned == headline_test.READERS
    assert problem.distribution["personal"] > 0.7


def test_the_chosen_learning_rate_is_nearly_as_good_as_the_best_in_hindsight():
    error_rates = learning_rate.main()
    chosen = error_rates.pop("chosen")

    assert chosen < min(error_rates.values()) + 0.05
    assert chosen < sum(error_rates.values()) / len(error_rates) - 0.04


def test_tuning_a_classifier_halves_its_errors_and_pays_from_the_start():
    error_rates = tune_classifier.main()

    assert error_rates["recommended"] < error_rates["before"] / 2
    assert error_rates["while tuning"] < error_rates["before"]


def test_the_new_checkout_is_rolled_out_and_a_late_order_counts_for_the_old_one():
    problem, regular = checkout_test.main()

    assert (problem.verdict["status"], problem.verdict["winner"]) == ("concluded", "new")
    assert problem.verdict["decisions"] < 40_000
    assert regular == {"before": "old", "after": "new", "credited": "old"}
