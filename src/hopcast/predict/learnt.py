"""A learnt model's answer for one network, from the simulation and the bounds that it was trained with."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from hopcast.bounds.networks import bound_networks
from hopcast.config.models import MhNetPlus
from hopcast.config.programs import Dnc
from hopcast.errors import HopcastError
from hopcast.features.describe import describe
from hopcast.features.estimate import estimate, lengthened
from hopcast.features.join import with_bounds, with_simulation
from hopcast.features.tables import Features
from hopcast.learning.answers import Predictor
from hopcast.learning.card import Card
from hopcast.learning.evaluate import ALL_TARGETS
from hopcast.learning.model_file import TrainedModel
from hopcast.models.interface import Floats
from hopcast.models.queue_graph import MAX_QUEUES, SCHEDULERS
from hopcast.network.model import Link, Network
from hopcast.predict.stated_delays import as_model_sees, stated_delays_s
from hopcast.predict.table import lower, upper
from hopcast.simulate.builtin import simulate_network
from hopcast.simulate.engine.run import packet_hops
from hopcast.simulate.timescales import idle_hops_s
from hopcast.statistics import LATENCIES

MAX_PACKET_HOPS = 2e9
SUGGESTED_PROBES = 5


@dataclass(frozen=True)
class Shown:
    """A network as a model is shown it. The arrays have an entry for each flow."""

    network: Network
    features: Features
    beyond_s: Floats
    """The stated delays that the features leave out."""
    floors_s: Floats
    """What no packet can be faster than."""
    mean_floors_s: Floats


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
        if isinstance(self.header.settings, MhNetPlus) and self.header.settings.bounded:
            settings = lengthened(settings, network)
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

    @property
    def sending_share(self) -> float:
        """The share of a path's store-and-forward sending time that its equipment cannot go below."""
        if self.header.members:
            return self._predictor.floor_share
        return 1.0 if self.header.settings.needs_queues else 0.0

    def beat_baseline(self, statistic: str) -> bool:
        """Whether it clearly did, on all held-out networks that it was scored on."""
        scores = [score for score in self.card.scores if score.target in (statistic, ALL_TARGETS)]
        return bool(scores) and all(score.beats_baseline for score in scores)

    def show(self, network: Network) -> Shown:
        seen, stated_s = as_model_sees(network, self.card), stated_delays_s(network)
        mean_floors_s, floors_s = (
            stated_s
            + self.sending_share * ([hops.sum() for hops in idle_hops_s(network, smallest)] - stated_s)
            for smallest in (False, True)
        )
        return Shown(network, self._features(seen), stated_s - stated_delays_s(seen), floors_s, mean_floors_s)

    def answer(self, shown: Shown, probes: tuple[Shown, Floats] | None = None) -> pd.DataFrame:
        """Its targets with their intervals, and `outside_range`.

        `probes` are a network and what was measured there, [flows, targets] as the model sees it.
        """
        if probes:
            answer = self._predictor.shifted(shown.features, probes[0].features, probes[1])
        else:
            answer = self._predictor.answer(shown.features)
        columns = {}
        for column, name in enumerate(self.header.targets):
            columns[name] = answer.predicted[:, column]
            if name in LATENCIES:
                floors_s = shown.mean_floors_s if name == "mean_s" else shown.floors_s
                for key, values in (
                    (name, answer.predicted),
                    (lower(name), answer.lower),
                    (upper(name), answer.upper),
                ):
                    columns[key] = np.maximum(values[:, column] + shown.beyond_s, floors_s)
        outside = ["; ".join(reasons) or None for reasons in self.card.extent.outside(shown.features)]
        return pd.DataFrame(columns).assign(outside_range=pd.Series(outside, dtype="str"))

    def added_s(self, shown: Shown) -> list[Floats] | None:
        """For each flow, what the equipment adds at each node of its path, if the model says so."""
        if not self.header.members:
            return None
        graphs = self._predictor.graph_predictor
        per_visit_s = np.median(graphs.per_visit(graphs.graphs(shown.features)), axis=1)
        return np.split(per_visit_s, np.cumsum([len(flow.path) for flow in shown.network.flows])[:-1])

    def next_probes(self, shown: Shown, measured_s: Floats | None) -> list[str]:
        """The flows that are best measured next."""
        if not self.header.probes:
            return []
        from hopcast.learning.probes import best_next  # it loads torch, which a refusal should not wait for

        known = (
            np.empty(0, np.int64) if measured_s is None else np.flatnonzero(~np.isnan(measured_s).all(axis=1))
        )
        best = best_next(self.header.probes, self._predictor.effects(shown.features), known, SUGGESTED_PROBES)
        return [shown.network.flows[index].name for index in best]
