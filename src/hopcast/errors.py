"""The error that users see."""

from collections.abc import Iterable


class HopcastError(Exception):
    """A fault in the input or the set-up. Its message is shown as it stands, without a traceback."""


def some(items: Iterable[object], most: int = 5) -> str:
    """List the first few items for a message: 'a, b and 7 more'."""
    names = [str(item) for item in items]
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest
