"""Takes the README's screenshot of four simulated days: `python -m tests.dashboard.screenshot`."""

import random
import tempfile
import time
from pathlib import Path

from regretless.core.times import HOUR
from tests.dashboard.browser import chromium
from tests.engine.harness import Harness, feedback, select
from tests.support.server import Server

IMAGE = Path(__file__).parents[2] / "docs/images/dashboard.png"
LATENCIES = {"large-cached": 300, "small": 420, "medium": 360, "large": 520}
HOURS = 96


def simulate(url):
    """The service's own engine, on a clock that runs fast. The best arm degrades half-way."""
    harness, world = Harness(url), random.Random(1)
    harness.time = time.time_ns() // 1000 - HOURS * HOUR
    harness.declare("model-router", {arm: {"min_share": 0.02} for arm in LATENCIES}, seed=1)
    harness.declare("price-test", ["9.99", "12.99"], metric="reward", deadline="never")
    harness.declare("prompt-duel", ["terse", "friendly"], feedback="duel")
    harness.declare("sales-forecast", ["arima", "boosted"], feedback="blend")
    for step in range(HOURS * 20):
        harness.time += HOUR // 20
        means = LATENCIES | ({"large-cached": 560} if step > HOURS * 11 else {})
        made = harness.commit(
            *(select("model-router", decision_id=f"req-{step}-{n}") for n in range(10))
        )
        harness.commit(
            *(
                feedback(
                    "model-router",
                    decision_id=each["decision_id"],
                    loss=round(means[each["arm"]] * world.lognormvariate(0, 0.5)),
                )
                for each in made
            )
        )
    harness.close()


def main():
    with tempfile.TemporaryDirectory() as folder:
        server = Server(folder, key=None)
        simulate(server.database_url)
        with server, chromium() as browser:
            page = browser.new_page(viewport={"width": 1360, "height": 996}, locale="en-US")
            page.goto(server.url)
            page.locator("#decisions td").first.wait_for()
            IMAGE.parent.mkdir(exist_ok=True)
            page.screenshot(path=IMAGE)


if __name__ == "__main__":
    main()
