"""Watch the service learn: a short race against Thompson sampling, then live traffic.

It starts a server of its own, on a database that is deleted afterwards.
"""

import argparse
import asyncio
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

from regretless_client import AsyncClient
from regretless_client.sim.throwaway import throwaway_server

LATENCY_MS = {"eu-west": 120, "eu-north": 135, "us-east": 190, "asia-south": 260}
CLICK_RATE = {"plain": 0.04, "question": 0.05, "personal": 0.09}
OUTAGE_PERIOD_SECONDS = 40


async def route(client: AsyncClient, started: float) -> None:
    """The quickest region turns slow, and recovers, in turns."""
    decision = await client.select("region")
    is_outage = (time.monotonic() - started) // OUTAGE_PERIOD_SECONDS % 2
    latency = 400 if is_outage and decision.arm == "eu-west" else LATENCY_MS[decision.arm]
    await client.feedback(decision, loss=latency * random.lognormvariate(0, 0.25))


async def show_headline(client: AsyncClient) -> None:
    """Only clicks are reported. The deadline counts silence as no click."""
    decision = await client.select("headline")
    if random.random() < CLICK_RATE[decision.arm]:
        await client.feedback(decision, reward=1)


async def live_traffic(url: str, seconds: float) -> None:
    async with AsyncClient(url, api_key="") as client:
        await client.put_problem("region", list(LATENCY_MS))
        await client.put_problem(
            "headline", list(CLICK_RATE), metric="reward", deadline={"seconds": 2, "default": 0}
        )
        print(f"\nLive traffic is flowing; Ctrl-C stops it. The dashboard: {url}/", flush=True)
        started = time.monotonic()
        while time.monotonic() < started + seconds:
            visits = [(route(client, started), show_headline(client)) for _ in range(20)]
            await asyncio.gather(asyncio.sleep(0.1), *(call for visit in visits for call in visit))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=3600, help="of live traffic")
    seconds = parser.parse_args().seconds
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with throwaway_server() as server:
            command = [Path(sys.executable).with_name("regretless-client"), "simulate", "outage"]
            command += ["--algorithms", "auto,exp3,thompson", "--rounds", "20000", "--seeds", "3"]
            subprocess.run([*command, "--batch", "20", "--url", server.url, "--keep"], check=True)
            asyncio.run(live_traffic(server.url, seconds))
    except KeyboardInterrupt:
        pass


if __name__ == "__main__":
    main()
