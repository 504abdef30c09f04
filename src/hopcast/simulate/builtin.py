"""Networks through the built-in engine, into tables."""

from collections.abc import Iterable

from hopcast.config.simulate import BuiltinSimulation
from hopcast.latency_tables import LatencyTables
from hopcast.logs import log
from hopcast.network.model import Network
from hopcast.simulate.answer import answer
from hopcast.simulate.engine.run import run
from hopcast.simulate.overload import Overload

SOURCE = "built-in simulator"


def simulate_network(network: Network, settings: BuiltinSimulation) -> LatencyTables:
    network = network.overridden(settings.link_rate_bps, settings.buffer_packets)
    overload = Overload.of(network)
    outcome = run(overload.contained(network), settings.duration_s, settings.seed)
    log.info("%s: %d packets. %s", network.name, outcome.sent.sum(), "; ".join(overload.queues.values()))
    return answer(
        network, outcome.histograms, outcome.sent, outcome.dropped, outcome.in_flight, overload, SOURCE
    )


def simulate_networks(networks: Iterable[Network], settings: BuiltinSimulation) -> LatencyTables:
    return LatencyTables.concat([simulate_network(network, settings) for network in networks], SOURCE)
