"""What a port does with its packets. A discipline is a module with three compiled functions.

- `enqueue(engine, port, now, row, time)` takes a packet that arrives, and says what became of it:
  `DROPPED`, `QUEUED`, `STRAIGHT` if the idle port is to send it at once, or `BOOKED` if it is to be sent
  at `free_ps`, whatever else arrives.
- `select(engine, port, now, time)` takes out the packet to send, or returns `NONE` if the port is to idle.
  It is asked only while the link is free and a packet waits.
- `next_wake(engine, port, now)` is the earliest time at which `select` has a packet, or `NEVER`.

`port` has the port's settings and `now` its state.
"""

from collections.abc import Callable, Iterable
from types import ModuleType
from typing import Any

from hopcast.simulate.compiled import by_code, inlined
from hopcast.simulate.engine.disciplines import (
    core,
    credit_based,
    drr,
    fifo,
    fq_codel,
    strict_priority,
    token_bucket,
    virtual_clock,
    wfq,
)
from hopcast.simulate.engine.layout import DISCIPLINES

MODULES: dict[str, ModuleType] = {
    "fifo": fifo,
    "sp": strict_priority,
    "wfq": wfq,
    "virtual-clock": virtual_clock,
    "drr": drr,
    "credit-based": credit_based,
    "core": core,
    "fq-codel": fq_codel,
    "token-bucket": token_bucket,
}
# The event loop has a version that knows only these, so that most networks pay nothing for the others.
USUAL = ("fifo", "sp", "wfq", "virtual-clock", "drr")


def _of_any_port(function: str) -> Callable[..., Any]:
    """The function, with a further first argument: `extended` is None in the loop for the usual ports."""

    def among(names: Iterable[str]) -> Callable[..., Any]:
        return by_code({DISCIPLINES.index(name): getattr(MODULES[name], function) for name in names})

    of_usual = among(USUAL)
    of_all = among(MODULES)

    def call(extended: bool | None, engine: Any, port: Any, *arguments: Any) -> Any:
        if extended is None:
            return of_usual(port["discipline"], engine, port, *arguments)
        return of_all(port["discipline"], engine, port, *arguments)

    call.__qualname__ = function
    return inlined(call)


enqueue = _of_any_port("enqueue")
select = _of_any_port("select")
next_wake = _of_any_port("next_wake")
