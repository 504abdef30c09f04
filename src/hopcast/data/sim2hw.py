"""What Sim2HW's authors published: HVNet's networks, and their statistics on hardware and in OMNeT++."""

from pathlib import Path
from typing import Literal

import pandas as pd

from hopcast.config.datasets import HvnetDataset
from hopcast.data.hgrm import read_hgrm
from hopcast.files import StrPath
from hopcast.latency_tables import FLOW_STATISTICS, LatencyTables
from hopcast.network.gamma import GAMMA, read_gamma_json, with_gamma
from hopcast.network.hvnet import read_hvnet
from hopcast.network.tables import table_path, write_networks
from hopcast.statistics import SIM2HW_LATENCIES, short_name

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


def import_hvnet(downloads: StrPath, dataset: HvnetDataset, folder: StrPath) -> None:
    """Write the tables of the networks that were measured, each flow with the gamma fit for its rate."""
    measured = set(read_published(downloads, "hvnet").statistics["network"])
    fits = read_gamma_json(Path(downloads, "hvnet-flow-gamma-params/gamma-params.json"))
    networks = [
        with_gamma(read_hvnet(Path(downloads, f"network-configs/{name}.json")), fits)
        for name in dataset.network_names
        if name in measured
    ]
    left_out = {
        name: "no measurement was published" for name in dataset.network_names if name not in measured
    }
    write_networks(networks, left_out, folder, source="HVNet")
    GAMMA.write(fits, table_path(folder, GAMMA), source="fitted to HVNet's packets by Sim2HW's authors")
