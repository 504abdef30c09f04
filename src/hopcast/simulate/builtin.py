"""Networks through the built-in engine, into tables."""

from collections.abc import Sequence

from hopcast.config.simulate import BuiltinSimulation
from hopcast.latency_tables import LatencyTables
from hopcast.logs import log
from hopcast.network.model import Network
from hopcast.simulate.fifo import simulate

SOURCE = "built-in simulator"


def simulate_networks(networks: Sequence[Network], settings: BuiltinSimulation) -> LatencyTables:
    parts = []
    for network in networks:
        if settings.link_rate_bps:
            network = network.with_link_rate(settings.link_rate_bps)
        histograms = simulate(network, settings.duration_s, settings.seed)
        statistics = histograms.statistics().assign(
            network=network.name, flow=[flow.name for flow in network.flows], loss=0.0
        )
        log.info("%s: %d packets", network.name, statistics["packets"].sum())
        parts.append(
            LatencyTables(statistics, histograms.distribution().assign(network=network.name), SOURCE)
        )
    return LatencyTables.concat(parts)
