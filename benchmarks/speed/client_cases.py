"""The client distribution: both SDK clients and the three commands, as users run them."""

import asyncio
import random
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

from benchmarks.speed.http_cases import Case, send_batches
from benchmarks.speed.rig import Rig, Speed, arms
from regretless_client import AsyncClient, Client
from tests.support.server import clean_environment

COMMAND = Path(sys.executable).with_name("regretless-client")


def sync_sdk(rig: Rig) -> Speed:
    name, calls, started = rig.problem().name, 0, time.perf_counter()
    with Client(rig.server.url, api_key=rig.server.key) as client:
        while time.perf_counter() < started + rig.seconds:
            client.feedback(client.select(name), loss=random.random())
            calls += 2
    return Speed(calls / (time.perf_counter() - started))


def async_sdk(rig: Rig, reports: bool) -> Speed:
    name, started = rig.problem().name, time.perf_counter()

    async def task(client: AsyncClient) -> int:
        calls = 0
        while time.perf_counter() < started + rig.seconds:
            decision = await client.select(name)
            if reports:
                await client.feedback(decision, loss=random.random())
            calls += 1 + reports
        return calls

    async def main() -> int:
        async with AsyncClient(rig.server.url, api_key=rig.server.key) as client:
            return sum(await asyncio.gather(*(task(client) for _ in range(64))))

    return Speed(asyncio.run(main()) / (time.perf_counter() - started))


def _timed_command(rig: Rig, items: int, *arguments: object) -> Speed:
    """The process's start-up is included."""
    environment = clean_environment(REGRETLESS_API_KEY=rig.server.key)
    command = [COMMAND, *map(str, arguments), "--url", rig.server.url]
    started = time.perf_counter()
    subprocess.run(command, env=environment, check=True, capture_output=True)
    return Speed(items / (time.perf_counter() - started))


def import_log(rig: Rig, rows: int) -> Speed:
    path = rig.server.folder / "log.csv"
    lines = (f"{random.choice(arms())},{random.random():.4f},0.1\n" for _ in range(rows))
    path.write_text("arm,loss,probability\n" + "".join(lines))
    return _timed_command(rig, rows, "import", path, "--problem", rig.problem().name)


def import_table(rig: Rig, rows: int) -> Speed:
    path = rig.server.folder / "table.csv"
    lines = (",".join(f"{random.random():.4f}" for _ in arms()) for _ in range(rows))
    path.write_text("\n".join([",".join(arms()), *lines]))
    return _timed_command(rig, rows, "import", path, "--problem", rig.problem(feedback="full").name)


def export(rig: Rig, rows: int, file_format: str) -> Speed:
    problem = rig.problem()
    rounds = [
        {"round_id": str(n), "arm": "arm-0", "probability": 0.5, "loss": n} for n in range(rows)
    ]
    send_batches(problem, "/feedback", rounds)
    path = rig.server.folder / f"{problem.name}.{file_format}"
    return _timed_command(rig, rows, "export", problem.name, "--format", file_format, "-o", path)


def simulate(rig: Rig, rounds: int, seeds: int) -> Speed:
    arguments = ["bern8", "--algorithms", "auto", "--rounds", rounds, "--seeds", seeds]
    return _timed_command(rig, rounds * seeds, "simulate", *arguments)


CLIENT: dict[str, Case] = {
    "async SDK, 64 tasks: select": partial(async_sdk, reports=False),
    "async SDK, 64 tasks: select and feedback": partial(async_sdk, reports=True),
    "sync SDK, one thread: select and feedback": sync_sdk,
    "import, log of 1,000": partial(import_log, rows=1_000),
    "import, log of 50,000": partial(import_log, rows=50_000),
    "import, table of 20,000": partial(import_table, rows=20_000),
    "export, 1,000 as JSON Lines": partial(export, rows=1_000, file_format="jsonl"),
    "export, 50,000 as JSON Lines": partial(export, rows=50_000, file_format="jsonl"),
    "export, 50,000 as CSV": partial(export, rows=50_000, file_format="csv"),
    "simulator rounds, 1 seed": partial(simulate, rounds=500, seeds=1),
    "simulator rounds, 64 seeds": partial(simulate, rounds=300, seeds=64),
}
