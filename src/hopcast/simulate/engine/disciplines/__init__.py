"""What each port does with its packets: the schedulers' disciplines, and those of calibrated equipment."""

from collections.abc import Callable, Iterable
from typing import Any

from hopcast.base.inlined import inlined
from hopcast.network.schedulers import CREDIT_BASED, GATED, SCHEDULERS
from hopcast.network.schedulers.engine_state import Gates
from hopcast.simulate.compiled import by_code
from hopcast.simulate.engine.disciplines import core, token_bucket

DISCIPLINES = {each.name: each.discipline for each in (*SCHEDULERS.values(), CREDIT_BASED, GATED)}
DISCIPLINES |= {"token-bucket": token_bucket.DISCIPLINE, "core": core.DISCIPLINE}
CODES = {name: code for code, name in enumerate(DISCIPLINES)}
USUAL = [name for name, each in DISCIPLINES.items() if each.is_usual]


def _of_any_port(function: str) -> Callable[..., Any]:
    """The function, with two further first arguments, so that a loop compiles only what it needs.

    `extended` is None in the loop for the usual ports, and `gates` in the loops without gates.
    """

    def among(names: Iterable[str]) -> Callable[..., Any]:
        return by_code({CODES[name]: getattr(DISCIPLINES[name], function) for name in names})

    of_usual = among(USUAL)
    of_all = among(name for name in DISCIPLINES if name != GATED.name)
    of_gated = getattr(GATED.discipline, function)
    gated = CODES[GATED.name]

    def call(extended: bool | None, gates: Gates | None, engine: Any, port: Any, *arguments: Any) -> Any:
        if gates is not None and port["discipline"] == gated:
            return of_gated(engine, port, *arguments)
        if extended is None:
            return of_usual(port["discipline"], engine, port, *arguments)
        return of_all(port["discipline"], engine, port, *arguments)

    call.__qualname__ = function
    return inlined(call)


enqueue = _of_any_port("enqueue")
select = _of_any_port("select")
next_wake = _of_any_port("next_wake")
