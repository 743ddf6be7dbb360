import json
from contextlib import closing

import pytest

from regretless.reports import log
from regretless.store.views import Window
from tests.engine.harness import Harness, feedback


@pytest.mark.parametrize("newest_first", [False, True])
def test_a_log_that_is_scanned_in_parts_loses_and_repeats_nothing(
    database_url, monkeypatch, newest_first
):
    monkeypatch.setattr(log, "_SCANNED_ROWS", 25)
    rounds = {f"{n:03}": "rare" if n % 70 == 3 else "common" for n in range(300)}
    with closing(Harness(database_url)) as harness:
        harness.declare("p")
        harness.commit(
            *(
                feedback(
                    "p",
                    round_id=name,
                    segment=segment,
                    arm="a",
                    loss=1,
                    occurred_at=f"20{int(name) // 40:02}-01-01",
                )
                for name, segment in rounds.items()
            )
        )
        for segment in (None, "rare", "common", "absent"):
            chunks = log.log_chunks(
                harness, "p", Window(segment=segment), "jsonl", newest_first, None
            )
            found = [json.loads(line)["decision_id"] for line in b"".join(chunks).splitlines()]
            expected = [name for name, its in rounds.items() if segment in (None, its)]
            assert found == sorted(expected, reverse=newest_first)
