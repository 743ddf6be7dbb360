"""A large import, against batches of feedback: its rate, its memory and what others wait."""

import random
import subprocess
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks.speed.client_cases import COMMAND
from benchmarks.speed.http_cases import feedback_batches
from benchmarks.speed.neighbours import Figures, beside
from benchmarks.speed.rig import Rig, arms
from tests.support.server import clean_environment


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mb: float


def _cpu_seconds(process: psutil.Process) -> float:
    times = process.cpu_times()
    return float(times.user + times.system)


def _write_log(rig: Rig, rows: int) -> Path:
    path, rng = rig.server.folder / f"log-{rows}.csv", random.Random(0)
    names, start = arms(), datetime(2024, 1, 1, tzinfo=UTC)
    with path.open("w") as file:
        file.write("user_id,time,arm,loss,probability\n")
        for row in range(rows):
            moment = start + timedelta(seconds=row)
            file.write(f"{row},{moment},{rng.choice(names)},{rng.random():.4f},0.1\n")
    return path


def _import(rig: Rig, path: Path, problem: str) -> Run:
    command = [COMMAND, "import", path, "--problem", problem, "--url", rig.server.url]
    environment = clean_environment(REGRETLESS_API_KEY=rig.server.key)
    started, cpu, peak = time.perf_counter(), 0.0, 0
    with subprocess.Popen(
        command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as process:
        watched = psutil.Process(process.pid)
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                cpu, peak = _cpu_seconds(watched), max(peak, watched.memory_info().rss)
            time.sleep(0.1)
        if process.returncode:
            raise RuntimeError(process.communicate()[1])
    return Run(time.perf_counter() - started, cpu, peak / 1e6)


def large_import(rig: Rig, rows: int) -> Figures:
    """The file has times and no ids. The command's start-up and its check of every row count."""
    small, large = _write_log(rig, rows // 10), _write_log(rig, rows)
    problem, worker = rig.problem().name, psutil.Process(rig.server.process.pid)
    before, idle = feedback_batches(rig).rate, _cpu_seconds(worker)
    whole = _import(rig, large, problem)
    serving = _cpu_seconds(worker) - idle
    feedback = (before + feedback_batches(rig).rate) / 2
    again = _import(rig, large, problem)
    runs: list[Run] = []
    waits = beside(rig, lambda: runs.append(_import(rig, small, rig.problem().name)))

    rate = rows / whole.seconds
    yield "batches of feedback", f"{feedback:,.0f} a second"
    yield f"import of {rows:,} rows", f"{rate:,.0f} a second; {rate / feedback:.2f} of that"
    costs = "; ".join(f"{1e6 * seconds / rows:.0f}" for seconds in (whole.cpu_seconds, serving))
    yield "CPU for each row: the command; the worker", f"{costs} µs"
    yield "the same file again", f"{rows / again.seconds:,.0f} a second"
    yield "a tenth of the rows, beside a quiet problem", waits
    peaks = "; ".join(f"{run.peak_mb:.0f}" for run in (runs[0], whole, again))
    yield "the command's peak memory: a tenth of the rows; all; again", f"{peaks} MB"
