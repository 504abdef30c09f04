"""What Sim2HW's authors published: HVNet's networks, and their statistics on hardware and in OMNeT++."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import pandas as pd

from hopcast.base.errors import HopcastError, some
from hopcast.base.files import StrPath
from hopcast.formats.gamma_fits import GAMMA, read_gamma, with_gamma
from hopcast.formats.hgrm import read_hgrm
from hopcast.formats.hvnet_json import read_hvnet
from hopcast.network.model import Network
from hopcast.network.shard_data import ShardData
from hopcast.tables.latency_tables import FLOW_STATISTICS, LatencyTables
from hopcast.tables.statistics import SIM2HW_LATENCIES, short_name

Origin = Literal["hvnet", "omnet"]
SOURCES: dict[Origin, str] = {"hvnet": "hardware (HVNet)", "omnet": "OMNeT++ (published by Sim2HW)"}
US = 1e-6


def read_published(folder: StrPath, origin: Origin) -> LatencyTables:
    """The statistics of 3,420 flows, and the one published distribution, which is nw-0's."""
    file = pd.read_csv(Path(folder, f"latency-analysis/results/latency-stats-{origin}.csv"))
    statistics = pd.DataFrame(
        {"network": "nw-" + file["topo_num"].astype(str), "flow": "f" + file["flow_num"].astype(str)}
        | {name: file[short_name(name)] * US for name in SIM2HW_LATENCIES}
    )
    distribution = read_hgrm(Path(folder, f"plotting/data/00-hdr-data-{origin}.hgrm"), US)
    return LatencyTables(
        FLOW_STATISTICS.conform(statistics), distribution.assign(network="nw-0"), SOURCES[origin]
    )


def read_network(downloads: StrPath, name: str) -> Network:
    return read_hvnet(Path(downloads, f"network-configs/{name}.json"))


def read_published_gamma(downloads: StrPath) -> pd.DataFrame:
    return read_gamma(Path(downloads, "hvnet-flow-gamma-params/gamma-params.json"))


def hvnet_shard(
    networks: Sequence[Network], left_out: dict[str, str], labels: LatencyTables, fits: pd.DataFrame
) -> ShardData:
    """The measured networks, each flow with the gamma fit for its rate. `fits` name their `source`."""
    if not networks:
        raise HopcastError(f"no network is left: {some(f'{name} ({why})' for name, why in left_out.items())}")
    own = labels.select(network.name for network in networks)
    return ShardData(
        [with_gamma(network, fits) for network in networks],
        own.statistics,
        own.source,
        "HVNet",
        left_out,
        own.distribution,
        {"tables/gamma": (GAMMA, fits)},
    )


def read_published_hvnet(downloads: StrPath, names: Sequence[str]) -> ShardData:
    labels = read_published(downloads, "hvnet")
    measured = set(labels.statistics["network"])
    fits = read_published_gamma(downloads)
    fits.attrs["source"] = "fitted to HVNet's packets by Sim2HW's authors"
    return hvnet_shard(
        [read_network(downloads, name) for name in names if name in measured],
        {name: "no measurement was published" for name in names if name not in measured},
        labels,
        fits,
    )
