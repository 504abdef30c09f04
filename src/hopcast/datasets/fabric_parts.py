"""The settings of the parts of a `fabrics` data set."""

import math
from typing import Annotated, Literal, Self, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from hopcast.config.section import Seed, Settings

T = TypeVar("T", int, float)
# A label's run lasts for at least this many spells of congestion, and this many least time-outs.
LEAST_SPELLS = 20
LEAST_TIME_OUTS = 10
# Each flow of a fabric draws a weight from 1 to this, which sets its part of the traffic.
HEAVIEST_WEIGHT = 3
# A segment and its half of an acknowledgement take about 1.2 µs over the six links of a fat tree.
_CPU_S_PER_BYTE = 1e-9


def _both_ends(given: object) -> object:
    return given if isinstance(given, list) else [given, given]


def _in_order(ends: list[T]) -> list[T]:
    if len(ends) != 2 or ends[0] > ends[1]:
        raise ValueError("give one number, or the least and the most")
    return ends


Span = Annotated[list[T], BeforeValidator(_both_ends), AfterValidator(_in_order)]
Share = Annotated[float, Field(ge=0, le=1)]
Bytes = Annotated[float, Field(ge=3000, le=1e9)]


class FabricPart(Settings):
    """Generated fabrics, named `<part>/<number>`. Each draws from every range `[least, most]`.

    One number in place of a range fixes the value. See [data.md](../docs/data.md#generated-fabrics).
    """

    networks: int = Field(100, ge=1, le=10_000_000)
    """How many fabrics there are."""
    shards: int = Field(1, ge=1, le=10_000)
    """The jobs and files that it is divided into. It changes no fabric and no label."""
    seed: Seed = 0
    """Seeds the fabrics and their labels, together with their names."""
    transfers_per_flow: int = Field(20_000, ge=100, le=10**8)
    """How many transfers, at least, a flow's labels rest on. A p99 needs 1,000, and a p99.9 10,000."""

    topologies: list[Literal["leaf-spine", "fat-tree"]] = Field(
        default=["leaf-spine", "fat-tree"], min_length=1
    )
    """The fabrics take these in turn."""
    leaves: Span[Annotated[int, Field(ge=2, le=64)]] = Field(default=[2, 6])
    """Of a leaf-spine."""
    spines: Span[Annotated[int, Field(ge=1, le=32)]] = Field(default=[2, 4])
    """Of a leaf-spine."""
    pods: list[Literal[4, 6, 8, 10, 12]] = Field(default=[4], min_length=1)
    """A fat tree draws one of these as its k. It has k² / 2 leaves."""
    hosts_per_leaf: Span[Annotated[int, Field(ge=2, le=48)]] = Field(default=[2, 6])
    """Of both topologies."""
    host_rates_bps: list[Annotated[float, Field(ge=1e8, le=1e12)]] = Field(default=[10e9, 25e9], min_length=1)
    """Each fabric draws one of these for the links of its hosts."""
    oversubscription: Span[Annotated[float, Field(ge=0.25, le=32)]] = Field(default=[1, 4])
    """The rate of a leaf's hosts over that of its links upwards. It sets the rate between the switches."""
    link_delay_s: Span[Annotated[float, Field(ge=1e-9, le=1e-3)]] = Field(default=[1e-6, 5e-6])
    """Of all links."""
    buffer_bytes: Span[Bytes] = Field(default=[100e3, 1e6])
    """Of each port."""
    shared_buffer_share: Share = 0.5
    """The share of the fabrics in which each switch pools the buffers of its ports."""
    buffer_alpha: Span[Annotated[float, Field(ge=0.1, le=64)]] = Field(default=[0.5, 4])
    """Of those pools."""
    ecn_share: Share = 0.3
    """The share of the fabrics without `dctcp` whose ports mark. Those with `dctcp` always do."""
    ecn_threshold_bytes: Span[Bytes] = Field(default=[20e3, 80e3])
    """Of all ports."""

    flows: Span[Annotated[int, Field(ge=1, le=100)]] = Field(default=[3, 6])
    """Flows of transfers. The first is all-to-all, and the others run between drawn groups of hosts."""
    incast_share: Share = 0.5
    """The share of the fabrics whose second flow is a periodic incast."""
    load: Span[Annotated[float, Field(ge=0.01, le=0.95)]] = Field(default=[0.2, 0.7])
    """Of the busiest link, with headers and acknowledgements."""
    median_size_bytes: Span[Annotated[float, Field(ge=100, le=1e8)]] = Field(default=[2e3, 20e3])
    """Each flow's sizes are log-normal, with a median of its own."""
    size_sigma: Span[Annotated[float, Field(ge=0.01, le=4)]] = Field(default=[0.5, 1.6])
    """The standard deviation of their logarithm."""
    largest_size_bytes: float = Field(1e6, ge=100, le=1e9)
    """Their distributions are cut off here."""
    congestion_controls: list[Literal["dctcp", "cubic", "reno"]] = Field(
        default=["dctcp", "cubic"], min_length=1
    )
    """Each fabric draws one of these for all of its flows."""
    initial_window_bytes: Span[Bytes] = Field(default=[6e3, 30e3])
    """Each fabric draws one for all of its flows."""
    max_window_bytes: Span[Bytes] = Field(default=[100e3, 1e6])
    """Likewise."""
    min_rto_s: Span[Annotated[float, Field(ge=1e-5, le=1)]] = Field(default=[1e-3, 5e-3])
    """Likewise."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.shards > self.networks:
            raise ValueError("there are more shards than networks")
        if self.median_size_bytes[1] > self.largest_size_bytes:
            raise ValueError("median_size_bytes cannot exceed largest_size_bytes")
        if self.initial_window_bytes[1] > self.max_window_bytes[0]:
            raise ValueError("initial_window_bytes cannot exceed max_window_bytes")
        return self

    def numbers(self, shard: int) -> range:
        """Return those of a shard's fabrics."""
        return range(self.networks * shard // self.shards, self.networks * (shard + 1) // self.shards)

    @property
    def most_cpu_s(self) -> float:
        """About what the labels of one fabric take, at the costly end of every range."""
        leaves = {"leaf-spine": self.leaves[1], "fat-tree": max(self.pods) ** 2 // 2}
        hosts = self.hosts_per_leaf[1] * max(leaves[name] for name in self.topologies)
        load = self.load[1]
        mean_bytes = self.median_size_bytes[1] * math.exp(self.size_sigma[1] ** 2 / 2)
        mean_bytes = min(mean_bytes, self.largest_size_bytes)
        # The mean size of the transfer that a random byte belongs to.
        weighted_bytes = min(mean_bytes * math.exp(self.size_sigma[1] ** 2), self.largest_size_bytes)
        sent_bytes = max(
            self.transfers_per_flow * mean_bytes * self.flows[1] * HEAVIEST_WEIGHT,
            LEAST_SPELLS * hosts * load * weighted_bytes * (1 + load) / (1 - load) ** 2,
            LEAST_TIME_OUTS * self.min_rto_s[1] * hosts * load * max(self.host_rates_bps) / 8,
        )
        return sent_bytes * _CPU_S_PER_BYTE
