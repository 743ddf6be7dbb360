"""The one reader of CSV files: loss tables, and logs of (arm, outcome, probability).

    table = LossTable("losses.csv")
    for row in table:
        print(dict(zip(table.arms, row.losses)))

Files are streamed, and may be iterated more than once. A fault raises `TableError`.
"""

from regretless_client.tables._log import Log, LogColumns, Round, looks_like_log
from regretless_client.tables._loss_table import LossRow, LossTable
from regretless_client.tables._options import add_format_arguments, format_from
from regretless_client.tables._sheet import Format, TableError

__all__ = [
    "Format",
    "Log",
    "LogColumns",
    "LossRow",
    "LossTable",
    "Round",
    "TableError",
    "add_format_arguments",
    "format_from",
    "looks_like_log",
]
