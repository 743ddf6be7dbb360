"""Get the most right answers from three language models, for a mean cost of at most a cent.

Start the service, then run `python examples/budget_router.py`. The models are simulated. Each
answer's cost is sent at once, and whether it was right comes later.
"""

import random
from collections import Counter
from statistics import fmean

from regretless_client import Client, new_id

PROBLEM = f"budget-{new_id()}"
ERROR_RATE = {"small": 0.65, "medium": 0.25, "large": 0.15}
CENTS = {"small": 0.2, "medium": 2.0, "large": 5.0}


def serve(client: Client, phase: str, cents: dict[str, float]) -> dict[str, float]:
    """Answer 2,000 requests, 50 at a time. Returns the last 1,000's shares and mean cost."""
    rng, models, costs = random.Random(phase), list[str](), list[float]()
    for wave in range(40):
        # The requests' own ids make this demonstration repeatable.
        ids = [{"problem": PROBLEM, "decision_id": f"{phase}-{wave}-{n}"} for n in range(50)]
        bills, grades = [], []
        for each, decision in zip(ids, client.select_batch(ids), strict=True):
            models.append(decision.arm)
            costs.append(cents[decision.arm] * rng.uniform(0.5, 1.5))
            bills.append({**each, "metrics": {"cents": costs[-1]}})
            grades.append({**each, "loss": float(rng.random() < ERROR_RATE[decision.arm])})
        client.feedback_batch(bills)
        client.feedback_batch(grades)

    shares = {model: count / 1000 for model, count in Counter(models[1000:]).most_common()}
    cost, split = fmean(costs[1000:]), (f"{model} {share:.0%}" for model, share in shares.items())
    print(f"{phase:>13}: {cost:.2f} cents an answer;", ", ".join(split))
    return shares | {"cost": cost}


def main() -> dict[str, dict[str, float]]:
    with Client() as client:
        client.put_problem(PROBLEM, list(CENTS), metrics={"cents": {"at_most": 1.0}}, seed=1)
        phases = {"launch": serve(client, "launch", CENTS)}
        dearer = CENTS | {"medium": 6.0}
        phases["price rise"] = serve(client, "price rise", dearer)
        client.patch_problem(PROBLEM, metrics={"cents": {"at_most": 3.0}})
        phases["larger budget"] = serve(client, "larger budget", dearer)
    return phases


if __name__ == "__main__":
    main()
