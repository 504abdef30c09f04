"""The network-calculus bounds that models can take as input."""

from typing import Annotated, Literal

from pydantic import Field, TypeAdapter

from hopcast.config.section import BUILTIN_BY_DEFAULT, Settings


class _Analysis(Settings):
    engine: str
    node_latency_s: float = Field(0.0, ge=0, le=3600)
    """The latency of each port's service curve."""
    networks_per_job: int = Field(100, ge=1)
    """The size of a job. With `dnc`, each job starts one JVM."""


class BuiltinBound(_Analysis):
    """TFA and SFA, with no outside program."""

    engine: Literal["builtin"] = "builtin"


class DncBound(_Analysis):
    """DiscoDNC: the same TFA and SFA, and SFA, PMOO and TMA under arbitrary multiplexing."""

    engine: Literal["dnc"]
    ulp_time_limit_s: float | None = Field(None, gt=0)
    """Also solve the unique linear programs, for this long per network."""


Bound = Annotated[BuiltinBound | DncBound, Field(discriminator="engine"), BUILTIN_BY_DEFAULT]
BOUND: TypeAdapter[Bound] = TypeAdapter(Bound)
