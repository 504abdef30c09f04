"""The simulation whose statistics the models take as input."""

from typing import Annotated, Literal

from pydantic import Field

from hopcast.config.section import BUILTIN_BY_DEFAULT, Seed, Settings


class PublishedSimulation(Settings):
    """The OMNeT++ statistics that Sim2HW's authors published: 60 s, 1 Gbit/s links, INET's routes."""

    engine: Literal["published"]

    @property
    def link_rate_bps(self) -> float:
        return 1e9


class _Run(Settings):
    engine: str
    duration_s: float = Field(1.0, ge=1e-9, le=1e6)
    """Simulated time per network."""
    seed: Seed = 0
    """Seeds the traffic, together with each network's name."""
    link_rate_bps: float | None = Field(None, ge=1, le=1e13)
    """Run every link at this rate instead of its own. Sim2HW's simulation has 1e9."""
    buffer_packets: int | None = Field(None, ge=1, le=10**9)
    """Give every queue this buffer instead of its own. It counts the packet being sent."""


class BuiltinSimulation(_Run):
    """The built-in engine."""

    engine: Literal["builtin"] = "builtin"
    start_s: float = Field(0.0, ge=0, le=1e6)
    """Count the packets from this time of the offsets' clock, after a warm-up of a tenth of the duration."""
    networks_per_job: int = Field(50, ge=1)
    """The size of a job. It changes no number."""


class OmnetSimulation(_Run):
    """OMNeT++ and INET, with one job for each network."""

    engine: Literal["omnet"]
    routes: Literal["given", "inet"] = "given"
    """`inet` lets INET pick shortest paths, as Sim2HW's simulation did, whatever the flows' paths are."""


Simulation = Annotated[
    BuiltinSimulation | OmnetSimulation | PublishedSimulation,
    Field(discriminator="engine"),
    BUILTIN_BY_DEFAULT,
]
