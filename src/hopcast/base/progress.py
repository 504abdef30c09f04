"""A progress bar on standard error, which appears only once the work has taken a while."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NoReturn

from tqdm import tqdm

PACKET_HOPS = "packet-hops"
QUIET_S = 3.0
# A terminal redraws one line, but a log file keeps them all.
TERMINAL_INTERVAL_S = 0.2
FILE_INTERVAL_S = 5.0
_COMPILING = "{desc}: compiling the engine, which only a first run does [{elapsed}]"
# By id, since tqdm takes any two bars on the same line for equal.
_open_bars: dict[int, "tqdm[NoReturn]"] = {}


def _interval_s(is_shown: bool) -> float:
    return TERMINAL_INTERVAL_S if is_shown and sys.stderr.isatty() else FILE_INTERVAL_S


@contextmanager
def progress_bar(
    label: str, total: float | None, is_shown: bool, unit: str = PACKET_HOPS
) -> Iterator[Callable[[float], object]]:
    """Yield a function that takes the work done since its last call. The total may be unknown."""
    with tqdm(
        desc=label,
        total=total,
        unit=f" {unit}",
        unit_scale=unit == PACKET_HOPS,
        disable=not is_shown,
        leave=False,
        delay=QUIET_S,
        mininterval=_interval_s(is_shown),
        miniters=0,
    ) as bar:

        def advance(done: float) -> None:
            if is_shown and bar.bar_format == _COMPILING:
                bar.bar_format = None
                bar.unpause()  # so the first rate is not that of the compiler
            # Random traffic may send a little more than the total.
            bar.update(done if total is None else min(done, total - bar.n))

        _open_bars[id(bar)] = bar
        try:
            yield advance
        finally:
            del _open_bars[id(bar)]


def show_compiling() -> None:
    """Let each open bar say that code is being compiled, until its work goes on."""
    for bar in list(_open_bars.values()):
        bar.bar_format = _COMPILING
        bar.update(0)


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
