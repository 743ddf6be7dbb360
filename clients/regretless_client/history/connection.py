"""The options that say which service a command talks to."""

import argparse

from regretless_client import Client
from regretless_client._core import DEFAULT_URL


def add_connection_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the service")
    group.add_argument("--url", help=f"default: REGRETLESS_URL, or {DEFAULT_URL}")
    group.add_argument(
        "--api-key", help="default: REGRETLESS_API_KEY, which other users cannot see in `ps`"
    )


def connect(arguments: argparse.Namespace) -> Client:
    return Client(arguments.url, arguments.api_key)
