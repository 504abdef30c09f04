"""The settings of the parts of a `bnnet` data set."""

from pathlib import PurePosixPath
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from hopcast.config.section import Seed, Settings

TopologyName = Literal["nsfnet", "geant2", "gbn", "random", "small"]
TrafficName = Literal[
    "poisson", "constant-bitrate", "on-off", "autocorrelated", "modulated", "all-multiplexed"
]


def _below(folder: str) -> str:
    if PurePosixPath(folder).is_absolute() or ".." in PurePosixPath(folder).parts:
        raise ValueError("folder must lie below the source's own")
    return folder


class _Part(Settings):
    source: str
    shards: int = Field(1, ge=1, le=10_000)
    """The jobs and files that it is divided into. Keep a shard under about 250,000 flows."""


class _Archives(_Part):
    folder: Annotated[str, AfterValidator(_below)] = ""
    """Take only the archives in a folder of this name, at any depth: `train`, or `onoff/test`."""
    networks: int | None = Field(None, ge=1)
    """Take about this many samples, the first of each shard. All, unless given."""


class DownloadedPart(_Archives):
    """Public samples of BNNetSimulator. docs/data.md describes each source."""

    source: Literal[
        "gnnet-2020",
        "gnnet-2021",
        "gnnet-2022",
        "v6-traffic-models",
        "v6-scheduling",
        "v6-scalability",
        "v6-all-mixed",
        "v6-fat-tree-16",
        "v6-fat-tree-64",
        "v6-fat-tree-128",
    ]


class LocalPart(_Archives):
    """Your own runs of BNNetSimulator."""

    source: Literal["local"]
    path: str = Field(min_length=1)
    """The folder that holds them."""
    clip_s: float | None = Field(None, gt=0)
    """The delay at which those runs capped each packet's, if they did."""


class GeneratedPart(_Part):
    """Networks like BNNetSimulator's, labelled by the built-in simulator, and named `<part>/<number>`."""

    source: Literal["generated"]
    networks: int = Field(100, ge=1, le=10_000_000)
    """How many networks there are."""
    topologies: list[TopologyName] = Field(default=["nsfnet", "geant2"], min_length=1)
    """The networks take these in turn. `random` has 6 to 16 nodes, and `small` 12 rows of 1 to 4 links."""
    traffic: list[TrafficName] = Field(default=["poisson"], min_length=1)
    """Each network draws one of these. Under `all-multiplexed` each flow draws one of the other five."""
    varied: bool = False
    """Draw schedulers, classes, buffers, packet sizes and speeds, in place of FIFO with 32 packets."""
    duration_s: float = Field(5000, ge=1, le=1e6)
    """The simulated time behind the labels."""
    seed: Seed = 0
    """Seeds the networks and their labels, together with their names."""

    @model_validator(mode="after")
    def _no_empty_shard(self) -> Self:
        if self.shards > self.networks:
            raise ValueError("there are more shards than networks")
        return self


Part = Annotated[DownloadedPart | LocalPart | GeneratedPart, Field(discriminator="source")]
