"""Route requests among language models, through an outage, its end and a canary release.

Start the service, then run `python examples/model_routing.py`. The models are simulated.
"""

import asyncio
import random
from collections import Counter

from regretless_client import AsyncClient, new_id

PROBLEM = f"routing-{new_id()}"
PRICE = {"small": 0.01, "medium": 0.05, "large": 0.15, "canary": 0.02}
ERROR_RATE = {"small": 0.55, "medium": 0.35, "large": 0.05, "canary": 0.02}


async def answer(client: AsyncClient, request: str, down: str | None) -> str:
    # The request's own id makes this demonstration repeatable. Without it, the SDK mints one.
    decision = await client.select(PROBLEM, decision_id=request, fallback="medium")
    failed = decision.arm == down or random.Random(request).random() < ERROR_RATE[decision.arm]
    await client.feedback(decision, loss=failed + PRICE[decision.arm])
    return decision.arm


async def serve(client: AsyncClient, phase: str, down: str | None = None) -> dict[str, float]:
    """Answer 2,000 requests, 20 at a time, and return each model's share of the last 1,000."""
    models: list[str] = []
    for wave in range(100):
        requests = (answer(client, f"{phase}-{wave}-{n}", down) for n in range(20))
        models += await asyncio.gather(*requests)
    shares = {model: count / 1000 for model, count in Counter(models[1000:]).most_common()}
    print(f"{phase:>10}: " + ", ".join(f"{model} {share:.0%}" for model, share in shares.items()))
    return shares


async def main() -> dict[str, dict[str, float]]:
    async with AsyncClient() as client:
        await client.put_problem(PROBLEM, ["small", "medium", "large"], seed=1)
        shares = {"normal": await serve(client, "normal")}
        shares["outage"] = await serve(client, "outage", down="large")
        shares["recovered"] = await serve(client, "recovered")

        await client.patch_problem(PROBLEM, add_arms={"canary": {"max_share": 0.1}})
        shares["canary"] = await serve(client, "canary")
        await client.patch_problem(PROBLEM, arms={"canary": {"max_share": None}})
        shares["released"] = await serve(client, "released")
    return shares


if __name__ == "__main__":
    asyncio.run(main())
