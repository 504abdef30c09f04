"""The simulation whose statistics the models take as input."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from hopcast.config.base import Seed, Settings


class PublishedSimulation(Settings):
    """The OMNeT++ statistics that Sim2HW's authors published: 60 s, 1 Gbit/s links, INET's routes."""

    engine: Literal["published"]

    @property
    def link_rate_bps(self) -> float:
        return 1e9


class BuiltinSimulation(Settings):
    """The built-in engine."""

    engine: Literal["builtin"] = "builtin"
    duration_s: float = Field(1.0, gt=0, le=1e6)
    """Simulated time per network."""
    seed: Seed = 0
    """Seeds the traffic, together with each network's name."""
    link_rate_bps: float | None = Field(None, ge=1)
    """Run every link at this rate instead of its own."""
    networks_per_job: int = Field(50, ge=1)
    """The size of a job. It changes no number."""


def _builtin_by_default(given: Any) -> Any:
    return {"engine": "builtin", **given} if isinstance(given, dict) else given


Simulation = Annotated[
    BuiltinSimulation | PublishedSimulation,
    Field(discriminator="engine"),
    BeforeValidator(_builtin_by_default),
]
