"""A progress bar on standard error, which appears only once the work has taken a while."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm import tqdm

QUIET_S = 3.0
# A terminal redraws one line, but a log file keeps them all.
TERMINAL_INTERVAL_S = 0.2
FILE_INTERVAL_S = 5.0


def _interval_s(is_shown: bool) -> float:
    return TERMINAL_INTERVAL_S if is_shown and sys.stderr.isatty() else FILE_INTERVAL_S


@contextmanager
def progress_bar(
    label: str, total: float | None, is_shown: bool, unit: str = "packet-hops"
) -> Iterator[Callable[[float], object]]:
    """Yield a function that takes the work done since its last call. The total may be unknown."""
    with tqdm(
        desc=label,
        total=total,
        unit=f" {unit}",
        unit_scale=True,
        disable=not is_shown,
        leave=False,
        delay=QUIET_S,
        mininterval=_interval_s(is_shown),
    ) as bar:
        # Random traffic may send a little more than the total.
        yield lambda done: bar.update(done if total is None else min(done, total - bar.n))


@contextmanager
def progress_line(is_shown: bool) -> Iterator[Callable[[str], None]]:
    """Yield a function that takes a phrase for where the work is. The line also has the time so far."""
    with tqdm(
        bar_format="{elapsed} {desc}",
        disable=not is_shown,
        leave=False,
        delay=QUIET_S,
        mininterval=_interval_s(is_shown),
        miniters=1,
    ) as line:

        def show(phrase: str) -> None:
            line.set_description_str(phrase, refresh=False)
            line.update()

        yield show
