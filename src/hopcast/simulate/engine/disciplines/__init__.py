"""What each port does with its packets: the schedulers' disciplines, and those of calibrated equipment."""

from collections.abc import Callable, Iterable
from typing import Any

from hopcast.base.inlined import inlined
from hopcast.network.schedulers import CREDIT_BASED, SCHEDULERS
from hopcast.simulate.compiled import by_code
from hopcast.simulate.engine.disciplines import core, token_bucket

DISCIPLINES = {each.name: each.discipline for each in (*SCHEDULERS.values(), CREDIT_BASED)}
DISCIPLINES |= {"token-bucket": token_bucket.DISCIPLINE, "core": core.DISCIPLINE}
CODES = {name: code for code, name in enumerate(DISCIPLINES)}
USUAL = [name for name, each in DISCIPLINES.items() if each.is_usual]


def _of_any_port(function: str) -> Callable[..., Any]:
    """The function, with a further first argument: `extended` is None in the loop for the usual ports."""

    def among(names: Iterable[str]) -> Callable[..., Any]:
        return by_code({CODES[name]: getattr(DISCIPLINES[name], function) for name in names})

    of_usual = among(USUAL)
    of_all = among(DISCIPLINES)

    def call(extended: bool | None, engine: Any, port: Any, *arguments: Any) -> Any:
        if extended is None:
            return of_usual(port["discipline"], engine, port, *arguments)
        return of_all(port["discipline"], engine, port, *arguments)

    call.__qualname__ = function
    return inlined(call)


enqueue = _of_any_port("enqueue")
select = _of_any_port("select")
next_wake = _of_any_port("next_wake")
