"""Find the best headline when clicks come late or never.

Start the service, then run `python examples/headline_test.py`. The readers are simulated, and
the best headline has the slowest ones. A deadline keeps that from counting against it.
"""

import asyncio
import random

from regretless_client import AsyncClient, Problem, new_id

PROBLEM = f"headline-{new_id()}"
HEADLINES = {
    "plain": "Council approves new bridge",
    "question": "Will a new bridge end the morning jam?",
    "personal": "Your commute is about to get 20 minutes shorter",
}
CLICK_RATE = {"plain": 0.05, "question": 0.10, "personal": 0.25}
SECONDS_TO_CLICK = {"plain": 0.05, "question": 0.1, "personal": 0.8}
READERS = 4000


async def visit(client: AsyncClient, reader: int) -> None:
    await asyncio.sleep(4 * reader / READERS)
    # A reader who comes back sees the same headline, which is in the decision's `value`.
    decision = await client.select(PROBLEM, unit=f"reader-{reader}")
    if random.Random(reader).random() < CLICK_RATE[decision.arm]:
        await asyncio.sleep(SECONDS_TO_CLICK[decision.arm])
        await client.feedback(PROBLEM, unit=f"reader-{reader}", reward=1)


async def main() -> Problem:
    async with AsyncClient() as client:
        await client.put_problem(
            PROBLEM,
            {name: {"value": text} for name, text in HEADLINES.items()},
            metric="reward",
            deadline={"seconds": 3, "default": 0},  # Silence for this long means no click.
        )
        await asyncio.gather(*(visit(client, reader) for reader in range(READERS)))
        while (problem := await client.get_problem(PROBLEM)).learned < READERS:
            await asyncio.sleep(0.2)

    for name, share in problem.distribution.items():
        print(f"{share:4.0%}  {HEADLINES[name]}")
    return problem


if __name__ == "__main__":
    asyncio.run(main())
