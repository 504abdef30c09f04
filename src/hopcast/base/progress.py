"""A progress bar on standard error, which appears only once the work has taken a while."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm import tqdm

QUIET_S = 3.0
# A terminal redraws one line, but a log file keeps them all.
TERMINAL_INTERVAL_S = 0.2
FILE_INTERVAL_S = 5.0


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
        mininterval=TERMINAL_INTERVAL_S if is_shown and sys.stderr.isatty() else FILE_INTERVAL_S,
    ) as bar:
        # Random traffic may send a little more than the total.
        yield lambda done: bar.update(done if total is None else min(done, total - bar.n))
