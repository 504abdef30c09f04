"""Networks through OMNeT++, into the same tables as the built-in engine's."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from hopcast.base.errors import HopcastError
from hopcast.base.files import StrPath
from hopcast.config.installations import Omnet
from hopcast.config.simulate import OmnetSimulation
from hopcast.network.flow import Flow
from hopcast.network.link import Link
from hopcast.network.model import Network, Node
from hopcast.simulate.flow_statistics import answer
from hopcast.simulate.omnet.execute import SOURCE, Installation, run_model
from hopcast.simulate.omnet.model_text import build_model
from hopcast.simulate.overload import Overload
from hopcast.tables.histogram import LatencyHistograms
from hopcast.tables.histogram_table import HISTOGRAMS
from hopcast.tables.latency_tables import LatencyTables


def _prepared(network: Network, settings: OmnetSimulation) -> tuple[Network, Overload]:
    configured = network.overridden(settings.link_rate_bps, settings.buffer_packets)
    overload = Overload.of(configured)
    if overload.queues and settings.routes == "inet":
        raise HopcastError(
            f"{network.name}: {next(iter(overload.queues.values()))}; routes: inet needs buffer_packets"
        )
    return overload.contained(configured), overload


def write_model(network: Network, settings: OmnetSimulation, folder: StrPath) -> None:
    build_model(_prepared(network, settings)[0], settings).write(folder)


def write_models(networks: Sequence[Network], settings: OmnetSimulation, folder: StrPath) -> None:
    """A folder for each network, and a list of them."""
    for network in networks:
        write_model(network, settings, Path(folder, network.name))
    Path(folder, "networks.txt").write_text(
        "".join(f"{network.name}\n" for network in networks), encoding="utf-8"
    )


def tables_from(network: Network, settings: OmnetSimulation, rows: pd.DataFrame) -> LatencyTables:
    """The run lasts until the network is empty, so a packet that did not arrive was dropped."""
    histograms = LatencyHistograms.from_frame(rows)
    sent = rows["packets_sent"].to_numpy()
    overload = _prepared(network, settings)[1]
    return answer(network, histograms, sent, sent - histograms.counts, 0 * sent, overload, SOURCE)


def read_runs(
    networks: Sequence[Network], settings: OmnetSimulation, paths: Sequence[StrPath]
) -> LatencyTables:
    runs = zip(networks, map(HISTOGRAMS.read, paths), strict=True)
    return LatencyTables.concat([tables_from(network, settings, rows) for network, rows in runs], SOURCE)


def simulate_with_omnet(
    network: Network, settings: OmnetSimulation, installation: Installation
) -> LatencyTables:
    with tempfile.TemporaryDirectory(prefix="hopcast-") as folder:
        write_model(network, settings, folder)
        return tables_from(network, settings, run_model(installation, Path(folder), folder))


def check_installation(settings: Omnet) -> Installation:
    """Find OMNeT++ and INET, and prove that the pair works: two hops at odd rates, against arithmetic."""
    installation = Installation.find(settings)
    links = (Link("a", "b", 3e8, 1e-6), Link("b", "c", 7e7))
    probe = Network("probe", tuple(map(Node, "abc")), links, (Flow("f", ("a", "b", "c"), 1e6, 800),))
    try:
        tables = simulate_with_omnet(probe, OmnetSimulation(engine="omnet", duration_s=0.05), installation)
    except HopcastError as error:
        raise HopcastError(
            f"this OMNeT++ and the INET in {installation.inet} do not run a two-hop test. "
            f"OMNeT++ 6.0.3 with INET 4.5.4 does. {error}"
        ) from None
    found_s = tables.statistics["min_s"][0]
    expected_s = sum((800 + 432) / link.rate_bps + link.delay_s for link in links)
    if not abs(found_s - expected_s) < 1e-9:
        raise HopcastError(
            f"this INET gives {found_s:.9f} s for a two-hop test, where {expected_s:.9f} s is right"
        )
    return installation
