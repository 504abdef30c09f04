"""The checks of the commands' options. They come before the work, not after it."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from numbers import Integral, Real

from pydantic import TypeAdapter, ValidationError

from hopcast.base import units
from hopcast.base.errors import HopcastError, os_error_text
from hopcast.formats.network_file.slo import Slo
from hopcast.formats.network_file.to_network import explain

MAX_SEED = 2**32 - 1
MAX_BUFFER_PACKETS = 10**9


def check_quantity(name: str, value: object, parse: Callable[[object], float], low: str, high: str) -> None:
    """`value` is None, or in SI units. The limits are written as a user would type them."""
    if value is None:
        return
    if isinstance(value, bool) or not isinstance(value, Real):
        raise HopcastError(f"{name} must be a number, not {value!r}")
    if not parse(low) <= float(value) <= parse(high):
        raise HopcastError(f"{name}: {float(value):g} is not between {low} and {high}")


def check_count(name: str, value: object, least: int, most: int) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= most:
        raise HopcastError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}")


def check_run(duration_s: float | None, seed: int, shortest: str, longest: str) -> None:
    check_quantity("duration_s", duration_s, units.time_s, shortest, longest)
    check_count("seed", seed, 0, MAX_SEED)


def check_engine(engine: str, known: tuple[str, ...]) -> None:
    if engine not in known:
        raise HopcastError(f"there is no engine {engine!r}: give {' or '.join(known)}")


def _signs(limit: str) -> str:
    """Return the signs that may stand between a statistic and its limit. The goodput's is a lower one."""
    return r">=|[=:>≥]" if limit.strip().lower().startswith("goodput") else r"<=|[=:<≤]"


def checked_slo(limits: Iterable[str]) -> dict[str, str]:
    """Limits such as p99=50ms, as a network file has them. One text may hold several, parted by commas."""
    slo: dict[str, str] = {}
    for limit in (part for text in limits for part in re.split(r",\s*(?=[A-Za-z])", text.strip("{} "))):
        name, *value = (word.strip() for word in re.split(_signs(limit), limit, maxsplit=1))
        if not value or name in slo:
            raise HopcastError(f"--slo takes each limit once, as in p99=50ms, and not {limit!r}")
        slo[name] = value[0]
    try:
        TypeAdapter(Slo).validate_python(slo)
    except ValidationError as error:
        raise HopcastError(f"--slo: {explain(error.errors()[0])}") from None
    return slo


def checked_rate_unit(unit: str | None) -> str | None:
    try:
        if unit is not None and (not unit[:1].isalpha() or not units.rate_bps(f"1 {unit}")):
            raise ValueError(unit)
    except ValueError:
        raise HopcastError(f"--rate-unit takes a unit such as Mbit/s, and not {unit!r}") from None
    return unit


@contextmanager
def file_errors() -> Iterator[None]:
    """A file that cannot be read or written is bad input like any other."""
    try:
        yield
    except OSError as error:
        raise HopcastError(os_error_text(error)) from error
