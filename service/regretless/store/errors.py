"""How a transaction fails. Messages never hold a statement's parameters, or a password."""


class StoreError(Exception):
    """The transaction did not commit, unless `Unavailable.in_doubt` says that it may have."""


class Raced(StoreError):
    """Another transaction got there first. Trying again will see what it wrote."""


class Blocked(Raced):
    """Another transaction holds a row that this one must write, and has not finished."""


class Unavailable(StoreError):
    def __init__(self, reason: str, in_doubt: bool = False) -> None:
        super().__init__(reason)
        self.in_doubt = in_doubt


class Unusable(Exception):
    """The database cannot be used as configured. The message has the remedy."""
