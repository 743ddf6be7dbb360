"""The service's own export, read back."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from regretless_client._replies import Json
from regretless_client.tables._export_records import Records, find_records
from regretless_client.tables._options import Options
from regretless_client.tables._reading import Metric, Reading, Round
from regretless_client.tables._sheet import TableError

LEARNED = ("applied", "defaulted", "late")
"""The statuses of a final outcome. Held clicks would mislead without the pending silences."""
MALFORMED = (AttributeError, LookupError, TypeError, ValueError)
"""What reading a record raises if one of its fields has the wrong shape."""
# These take bandit feedback too, but their records are not single arms that were drawn afresh.
_KINDS = (("choose", "slate"), ("switching_cost", "switching"), ("parameters", "parameters"))


@dataclass(frozen=True, kw_only=True)
class Export(Reading):
    """Its `records` hold everything. Its `rounds` are the same decisions, as any log has them."""

    records: Records


def read_export(path: Path, options: Options) -> Reading | None:
    """None if the file is not an export. It is asked first, before the file is taken for CSV."""
    if not (found := find_records(path, options.format)):
        return None
    records, unused = found
    line, first = next((each for each in records() if each[1]["status"] != "damaged"), (0, {}))
    if not first:
        raise TableError.at(path, None, "every record is of a damaged decision")
    try:
        settings = evident_settings(first)
    except MALFORMED as error:
        raise malformed(path, line, error) from error
    metric: Metric = settings.get("metric", "loss")

    def rounds() -> Iterator[Round]:
        for line, record in records():
            try:
                yield _as_round(line, record, options)
            except MALFORMED as error:
                raise malformed(path, line, error) from error

    fields: dict[str, Any] = {
        "path": path,
        "shape": "log",
        "description": "an export of a problem's log",
        "feedback": next(
            (kind for name, kind in _KINDS if settings.get(name) is not None), settings["feedback"]
        ),
        "metric": options.metric or metric,
        "rounds": rounds,
        "unused": unused,
        "settings": {"algorithm": "contextual"} if "context" in first else {},
    }
    # Read in another way than it was written, it is a log like any other, and not those decisions.
    is_as_written = fields["metric"] == metric and "" not in options.columns.values()
    if not is_as_written and fields["feedback"] not in ("bandit", "full"):
        raise TableError.at(path, None, "it can only be read as it was written. Drop the options")
    return Export(**fields, records=records) if is_as_written else Reading(**fields)


def malformed(path: Path, line: int, error: Exception) -> TableError:
    return TableError.at(path, line, f"this record is not as it was exported ({error!r})")


def evident_settings(record: Json) -> Json:
    """What one record shows of the problem that it came from."""
    if logged := record.get("settings"):
        return dict(logged)
    if "winner" in record:
        return {"feedback": "duel"}
    if "predictions" in record:
        return {"feedback": "blend"}
    metric = "reward" if record.keys() & {"reward", "rewards"} else "loss"
    if record.get("value"):
        feedback = "gradient" if "gradient" in record else "bandit"
        return {"feedback": feedback, "metric": metric, "parameters": {}}
    if choices := record.get("choices"):
        return {"feedback": "bandit", "metric": metric, "choose": len(choices)}
    if record.keys() & {"loss", "reward"}:
        return {"feedback": "bandit", "metric": metric}
    is_graph = (record.get("note") or {}).get("by_arm")
    return {"feedback": "graph" if is_graph else "full", "metric": metric}


def moment_of(text: str) -> datetime:
    moment = datetime.fromisoformat(text)
    if moment.tzinfo is None:
        raise ValueError(f"the time {text} has lost its zone")
    return moment


def outcomes_of(record: Json) -> dict[str, float]:
    """The losses or rewards, by arm."""
    for field in ("loss", "reward"):
        if record.get(field) is not None:
            return {record["arm"]: float(record[field])}
    by_arm = record.get("losses") or record.get("rewards") or {}
    return {arm: float(value) for arm, value in by_arm.items()}


def _as_round(line: int, record: Json, options: Options) -> Round:
    def unless_dropped(role: str, value: Any) -> Any:
        return None if options.columns.get(role) == "" else value

    has_one_outcome = record.keys() & {"loss", "reward"}
    is_learned = record["status"] in LEARNED
    predictions = record.get("predictions") if is_learned else None
    return Round(
        line,
        (predictions or outcomes_of(record)) if is_learned else {},
        unless_dropped("probability", record["probability"] if has_one_outcome else None),
        unless_dropped("segment", record["segment"]),
        unless_dropped("time", moment_of(record["time"])),
        unless_dropped("id", record["decision_id"]),
        record.get("context"),
        tuple(record["eligible"]) if record.get("eligible") else None,
        record.get("count") or 1,
        {"predictions": predictions, "actual": record["actual"]} if predictions else None,
        arm=record["arm"],
        is_void=record["status"] == "void",
    )
