"""A learnt model's answer for one network, from the simulation and the bounds that it was trained with."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from hopcast.bounds.networks import bound_networks
from hopcast.config.programs import Dnc
from hopcast.errors import HopcastError
from hopcast.features.describe import describe
from hopcast.features.estimate import estimate
from hopcast.features.join import with_bounds, with_simulation
from hopcast.features.tables import Features
from hopcast.learning.answers import Predictor
from hopcast.learning.card import Card
from hopcast.learning.model_file import TrainedModel
from hopcast.models.interface import Floats
from hopcast.models.queue_graph import MAX_QUEUES, SCHEDULERS
from hopcast.network.model import Link, Network, Node
from hopcast.predict.simulation import idle_hops_s
from hopcast.predict.table import lower, upper
from hopcast.simulate.builtin import simulate_network
from hopcast.simulate.engine.run import packet_hops
from hopcast.statistics import LATENCIES, is_supported

MAX_PACKET_HOPS = 2e9
MAX_PROBES = 1000
SUGGESTED_PROBES = 5


@dataclass(frozen=True)
class Learnt:
    flows: pd.DataFrame
    """Its targets with their intervals, and `outside_range`."""
    added_s: list[Floats] | None
    """For each flow, what the equipment adds at each node of its path."""
    next_probes: list[str]


def _beyond_queue_models(network: Network, links: list[Link]) -> Iterator[str]:
    for link in links:
        if link.scheduler not in SCHEDULERS or len(link.queues) > MAX_QUEUES:
            yield f"link {link.name}, which has {link.scheduler} with {len(link.queues)} queues"
        if any(queue.unlimited for queue in link.queues):
            yield f"the unlimited buffer of link {link.name}"
        if link.framing != "none" or link.delay_s:
            yield f"the {'delay' if link.delay_s else 'framing'} of link {link.name}"
    yield from (f"the delay of node {node.name}" for node in network.nodes if node.delay_s)
    yield from (f"the shaper of flow {flow.name}" for flow in network.flows if flow.shaper)


class LearntModel:
    def __init__(self, path: Path) -> None:
        if not path.is_file():
            raise HopcastError(f"there is no model {path}: give simulation, hvnet, mhnet or a model file")
        trained = TrainedModel.load(path)
        if not trained.header.card:
            raise HopcastError(
                f"{path} has no card. Take a file from the study's models/ folder (its key exports)."
            )
        self.header, self._predictor = trained.header, Predictor(trained)
        self.card: Card = trained.header.card

    def check(self, network: Network) -> None:
        """Refuse what it cannot represent."""
        links = [
            network.links[index] for index in sorted({link for route in network.routes for link in route})
        ]
        obstacle, others = next(_beyond_queue_models(network, links), None), "simulation"
        if not self.header.settings.needs_queues:
            others += " or mhnet" * (obstacle is None)
            foreign = (link for link in links if link.scheduler not in self.card.schedulers)
            obstacle = next((f"the scheduler {link.scheduler} of link {link.name}" for link in foreign), None)
        work = packet_hops(network, self.card.simulation.duration_s) * self.header.settings.needs_simulation
        if not obstacle and work > MAX_PACKET_HOPS:
            others = "simulation"
            obstacle = (
                f"so much traffic: its input would take {work:.1e} packet-hops, over {MAX_PACKET_HOPS:.0e}"
            )
        if obstacle:
            raise HopcastError(
                f"{network.name}: model {self.card.name} cannot represent {obstacle}. Use --model {others}."
            )

    def _features(self, network: Network) -> Features:
        settings = self.card.simulation
        if self.header.settings.needs_queues:
            return (
                estimate([network], settings)
                if self.header.settings.needs_simulation
                else describe([network])
            )
        # Its training's buffer stands in for unlimited ones only.
        stand_in = network.overridden(buffer_packets=settings.buffer_packets).links
        links = (
            new if all(q.unlimited for q in own.queues) else own
            for own, new in zip(network.links, stand_in, strict=True)
        )
        limited = replace(network, links=tuple(links))
        statistics = simulate_network(
            limited, settings.model_copy(update={"buffer_packets": None})
        ).statistics
        idle_s = pd.Series([hops.sum() for hops in idle_hops_s(network)])
        # A flow too slow to send a packet in that time has an idle path's latency.
        statistics = statistics.assign(**{name: statistics[name].fillna(idle_s) for name in LATENCIES})
        return with_bounds(
            with_simulation(describe([network]), statistics),
            bound_networks([network], self.card.bound, Dnc()),
        )

    def as_it_sees(self, network: Network) -> Network:
        """A model that was trained without node delays has learnt them, and must not add them twice."""
        return (
            network
            if self.card.has_node_delays
            else replace(network, nodes=tuple(Node(n.name) for n in network.nodes))
        )

    def answer(self, network: Network, probes: pd.DataFrame | None) -> Learnt:
        features, targets = self._features(self.as_it_sees(network)), self.header.targets
        measured = None if probes is None else self._measured(probes)
        answer = self._predictor.answer(features, measured)
        columns = dict(zip(targets, answer.predicted.T, strict=True))
        for end, values in ((lower, answer.lower), (upper, answer.upper)):
            columns |= {end(name): values[:, i] for i, name in enumerate(targets) if name in LATENCIES}
        outside = ["; ".join(reasons) or None for reasons in self.card.extent.outside(features)]
        flows = pd.DataFrame(columns).assign(outside_range=pd.Series(outside, dtype="str"))
        if not self.header.members:
            return Learnt(flows, None, [])
        graphs = self._predictor.graph_predictor
        per_visit_s = np.median(graphs.per_visit(graphs.graphs(features)), axis=1)
        added_s = np.split(per_visit_s, np.cumsum([len(flow.path) for flow in network.flows])[:-1])
        return Learnt(flows, added_s, [network.flows[i].name for i in self._next_probes(features, measured)])

    def _measured(self, probes: pd.DataFrame) -> Floats:
        targets = self.header.targets
        if not self.header.probes:
            raise HopcastError(
                f"model {self.card.name} takes no probes; hvnet and the models of your own data do"
            )
        supported = [
            [is_supported(name, packets) for name in targets] for packets in probes["packets"].astype(float)
        ]
        measured = np.where(supported, probes[targets].to_numpy(np.float64), np.nan)
        if not 0 < (count := (~np.isnan(measured)).any(axis=1).sum()) <= MAX_PROBES:
            raise HopcastError(
                f"{count} probes have a statistic that {self.card.name} predicts, and enough packets for it. "
                f"It takes 1 to {MAX_PROBES:,}."
            )
        return measured

    def _next_probes(self, features: Features, measured: Floats | None) -> list[int]:
        from hopcast.learning.probes import best_next  # it loads torch, which a refusal should not wait for

        if not self.header.probes:
            return []
        known = np.empty(0, np.int64) if measured is None else np.flatnonzero(~np.isnan(measured).all(axis=1))
        return best_next(self.header.probes, self._predictor.effects(features), known, SUGGESTED_PROBES)
