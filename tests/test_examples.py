"""The programs in examples/, against a real server."""

import asyncio

import pytest

from examples import checkout_test, headline_test, learning_rate, model_routing, tune_classifier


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
