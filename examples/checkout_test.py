"""An A/B test of a checkout page, from launch to roll-out.

Start the service, then run `python examples/checkout_test.py`. The shoppers are simulated: 3% of
them buy on the old page, and 68% more on the new one.
"""

import itertools
import random
import time
from collections.abc import Iterator
from datetime import UTC, datetime

from regretless_client import Client, Problem, new_id

PROBLEM = f"checkout-{new_id()}"
CONVERSION = {"old": 0.03, "new": 0.0504}
SHOPPERS_AN_HOUR = 500
HOUR = 0.25
"""A simulated hour, in seconds."""


def an_hour_of_trade(client: Client, shoppers: Iterator[int]) -> None:
    units = [f"shopper-{each}" for each in itertools.islice(shoppers, SHOPPERS_AN_HOUR)]
    decisions = client.select_batch({"problem": PROBLEM, "unit": unit} for unit in units)
    client.feedback_batch(
        {"problem": PROBLEM, "unit": unit, "reward": 1}
        for unit, decision in zip(units, decisions, strict=True)
        if random.Random(unit).random() < CONVERSION[decision.arm]
    )
    time.sleep(HOUR)


def run_until_decided(client: Client) -> Problem:
    shoppers = itertools.count()
    # Looking every hour is safe: the intervals hold however often they are read.
    while (problem := client.get_problem(PROBLEM)).verdict["status"] == "running":
        if interval := problem.lifts["new"]["relative_interval"]:
            low, high = interval
            print(f"{problem.verdict['decisions']:6,} shoppers: lift of {low:+.0%} to {high:+.0%}")
        an_hour_of_trade(client, shoppers)
    return problem


def main() -> tuple[Problem, dict[str, str]]:
    with Client() as client:
        client.put_problem(
            PROBLEM,
            ["old", "new"],
            metric="reward",
            deadline={"seconds": 8 * HOUR, "default": 0},  # No order by then means no sale.
            experiment={"control": "old"},
        )
        problem = run_until_decided(client)
        verdict, lift = problem.verdict, problem.lifts["new"]
        print(f"{verdict['winner']!r} won after {verdict['decisions']:,} shoppers.")
        print(f"Its lift is about {lift['relative']:+.0%}.")

        # A regular orders on the old page just before the roll-out. The payment clears after it.
        before = client.select(PROBLEM, unit="regular", eligible=["old"])
        ordered_at = datetime.now(UTC)
        problem = client.conclude(PROBLEM)
        after = client.select(PROBLEM, unit="regular")
        client.feedback(PROBLEM, unit="regular", reward=1, occurred_at=ordered_at)
        latest = client.decisions(PROBLEM, order="newest", limit=2)
        [credited] = (each["arm"] for each in latest if each["reward"])

    print(f"A regular saw {before.arm!r}, and now sees {after.arm!r}.")
    print(f"Their order counts for {credited!r}.")
    return problem, {"before": before.arm, "after": after.arm, "credited": credited}


if __name__ == "__main__":
    main()
