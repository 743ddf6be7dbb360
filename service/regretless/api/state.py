"""What a route can reach from its request."""

from starlette.requests import Request

from regretless.api.access import Keyring
from regretless.engine.engine import Engine


def engine_of(request: Request) -> Engine:
    engine: Engine = request.scope["state"]["engine"]
    return engine


def keyring_of(request: Request) -> Keyring:
    keyring: Keyring = request.scope["state"]["keyring"]
    return keyring
