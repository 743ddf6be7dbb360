"""The times that --from and --to take."""

import argparse
from datetime import UTC, datetime


def moment(text: str) -> datetime:
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a time like 2024-03-01T14:30Z") from None
    return time if time.tzinfo else time.replace(tzinfo=UTC)
