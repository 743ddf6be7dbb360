"""The one reader of files, for `import`, `simulate` and `evaluate`.

    reading = read("clicks.csv")
    print(reading)
    for decision in reading.decisions():
        print(decision.arm, decision.outcome, decision.probability)

Files are streamed, and may be iterated more than once. A fault raises `TableError`.
"""

from regretless_client.tables._export import Export
from regretless_client.tables._options import Options, add_file_arguments, options_from
from regretless_client.tables._reader import UnclearFileError, read
from regretless_client.tables._reading import LoggedDecision, Metric, Reading, Round
from regretless_client.tables._sheet import Format, TableError

__all__ = [
    "Export",
    "Format",
    "LoggedDecision",
    "Metric",
    "Options",
    "Reading",
    "Round",
    "TableError",
    "UnclearFileError",
    "add_file_arguments",
    "options_from",
    "read",
]
