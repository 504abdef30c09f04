"""Trying a download again, for as long as it gets further."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from hopcast.base.errors import HopcastError
from hopcast.base.logs import log

FIRST_PAUSE_S = 0.5
LONGEST_PAUSE_S = 30

Result = TypeVar("Result")


class PassingError(HopcastError):
    """A fault that another attempt may not meet."""


def arrived_bytes(part: Path | None) -> int:
    return part.stat().st_size if part and part.exists() else 0


def keep_trying(attempt: Callable[[], Result], attempts: int, part: Path | None = None) -> Result:
    """The result of `attempt`, or its PassingError once `attempts` in a row have made no progress.

    Progress is that the file `part` is longer than it ever was, so a download that keeps starting over ends.
    """
    most_bytes = arrived_bytes(part)
    fruitless = 0
    while True:
        try:
            return attempt()
        except PassingError as error:
            if arrived_bytes(part) > most_bytes:
                most_bytes = arrived_bytes(part)
                fruitless = 0
            else:
                fruitless += 1
            if fruitless == attempts:
                raise
            log.info("trying again, with %d bytes here, after: %s", arrived_bytes(part), error)
            if fruitless:
                time.sleep(min(FIRST_PAUSE_S * 2 ** (fruitless - 1), LONGEST_PAUSE_S))
