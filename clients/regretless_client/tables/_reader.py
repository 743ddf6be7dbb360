"""Works out which shape a file has."""

import os
from collections.abc import Iterator
from pathlib import Path

from regretless_client.tables._export import read_export
from regretless_client.tables._log import Log, LogColumns, looks_like_log
from regretless_client.tables._loss_table import LossTable
from regretless_client.tables._options import Options
from regretless_client.tables._reading import Reading, Round


def read(path: str | os.PathLike[str], options: Options | None = None) -> Reading:
    """The file's one sensible reading. If it has none or several, raises `TableError`."""
    path, options = Path(path), options or Options()
    if export := read_export(path, options):
        return export
    if options.shape or options.arms:
        is_log = options.shape == "log"
    else:
        is_log = bool(options.columns) or looks_like_log(path, options.format)
    if is_log:
        columns = LogColumns(**options.columns)
        log = Log(path, options.format, columns, zone=options.zone, time_format=options.time_format)
        roles = ", ".join(f"{role} in {name!r}" for role, name in log.columns.items())
        return Reading(
            path=path,
            shape="log",
            description=f"a log with {roles}",
            feedback="bandit",
            metric=options.metric or log.metric,
            rounds=log.__iter__,
        )
    table = LossTable(path, options.format, arms=options.arms, ignore=options.ignore)

    def rounds() -> Iterator[Round]:
        for row in table:
            pairs = zip(table.arms, row.losses, strict=True)
            yield Round(row.line, {arm: loss for arm, loss in pairs if loss is not None})

    return Reading(
        path=path,
        shape="table",
        description=f"a table of {len(table.arms)} arms",
        feedback="full",
        metric=options.metric or "loss",
        rounds=rounds,
        arms=table.arms,
        unused=table.ignored,
    )
