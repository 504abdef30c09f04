"""The error that users see."""

import difflib
import os
from collections.abc import Iterable, Mapping
from typing import TypeVar

Entry = TypeVar("Entry")


class HopcastError(Exception):
    """A fault in the input or the set-up. Its message is shown as it stands, without a traceback."""


class UnknownNameError(HopcastError, ValueError):
    """It is a ValueError too, so that pydantic reports it with its place in the config."""


def os_error_text(error: OSError) -> str:
    """Return the file and what is wrong with it, as in 'a.csv: permission denied'."""
    reason = os.strerror(error.errno).lower() if error.errno else str(error)
    return f"{error.filename}: {reason}" if error.filename else reason


def did_you_mean(typed: object, known: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest known one, or else all of them."""
    names = list(known)
    close = difflib.get_close_matches(str(typed).lower(), names, n=1)
    return f"did you mean {close[0]}?" if close else f"known here: {some(names, 20) or 'none'}"


def named(name: str, known: Mapping[str, Entry], complaint: str) -> Entry:
    """Return the entry of that name. `complaint` opens the message if there is none: 'there is no model'."""
    if name not in known:
        raise UnknownNameError(f"{complaint} {name} ({did_you_mean(name, known)})")
    return known[name]


def some(items: Iterable[object], most: int = 5) -> str:
    """List the first few items for a message: 'a, b and 7 more'."""
    names = [str(item) for item in items]
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest
