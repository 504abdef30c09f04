"""The feature tables of fabrics: flows of transfers, with all the links that they spread over."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from hopcast.base.arrays import Floats
from hopcast.base.errors import HopcastError
from hopcast.config.recipe import Recipe
from hopcast.features.describe import NO_SOURCE, node_table
from hopcast.features.feature_tables import (
    IDLE_COLUMNS,
    SIZE_COLUMNS,
    TRANSFER_FLOW_FEATURES,
    TRANSFER_LINK_FEATURES,
    Features,
    simulated,
)
from hopcast.features.join import with_simulation
from hopcast.features.spare_share import over_spare_share
from hopcast.network import features
from hopcast.network.features import Coverage
from hopcast.network.model import Network
from hopcast.network.tcp_load import payload_bits
from hopcast.network.traffic.transfer_sizes import SizeDistribution
from hopcast.simulate.engine.tcp.opening import INITIAL_WINDOW
from hopcast.tables.statistics import QUANTILES
from hopcast.tables.transfer_statistics import SUMMARIES

_OF_TRANSFERS = (
    *("sizes", "offered_bps", "period_s", "senders", "receivers", "congestion_control=*"),
    *("initial_window_bits", "max_window_bits", "min_rto_s"),
)
# What the tables describe. A marking has one threshold, and it and the buffers count bits.
COVERAGE = Coverage(
    features.schedulers("fifo")
    | features.framings("udp-ethernet")
    | features.traffic_kinds("transfers")
    | {f"flow.traffic.{name}" for name in _OF_TRANSFERS}
    | {features.TRANSFERS, "link.delay_s", "link.queues", "link.queues.buffer_bits", "link.ecn"}
    | {"node.shared_buffer_bits", "node.buffer_alpha"}
)
_LEVELS = [QUANTILES[f"{summary}_s"] for summary in SUMMARIES[1:]]


def transfer_features(
    networks: Sequence[Network], recipe: Recipe, statistics: pd.DataFrame | None
) -> Features:
    """Return the networks' features, with the simulated `statistics` if the recipe has a simulation."""
    for network in networks:
        if obstacle := COVERAGE.lacks(network, *network.flows, *network.links, *network.nodes):
            raise HopcastError(f"{network.name}: no model of transfers can represent {obstacle}")
    described = Features(
        TRANSFER_FLOW_FEATURES.conform(pd.DataFrame([row for each in networks for row in _flow_rows(each)])),
        TRANSFER_LINK_FEATURES.conform(pd.DataFrame([row for each in networks for row in _link_rows(each)])),
        node_table(networks),
        {"labels": NO_SOURCE, "simulation": NO_SOURCE},
        recipe=recipe,
    )
    return described if statistics is None else _with_gaps_filled(with_simulation(described, statistics))


def _with_gaps_filled(features: Features) -> Features:
    """A short run may start no transfer of a flow, or leave some unfinished. An estimate then stands in."""
    flows = features.flows.copy()
    for name, estimates in over_spare_share(flows).items():
        own = flows[simulated(str(name))]
        flows[own.name] = own.where(np.isfinite(own), estimates)
    return replace(features, flows=flows)


def _link_rows(network: Network) -> Iterator[dict[str, Any]]:
    nodes = {node.name: node for node in network.nodes}
    for link, utilisation in zip(network.links, network.link_utilisations(), strict=True):
        node = nodes[link.source]
        yield {
            "network": network.name,
            "source": link.source,
            "target": link.target,
            "rate_bps": link.rate_bps,
            "delay_s": link.delay_s,
            "utilisation": utilisation,
            "buffer_bits": link.queues[0].buffer_bits,
            "shared_buffer_bits": node.shared_buffer_bits,
            "buffer_alpha": node.buffer_alpha if node.shared_buffer_bits else None,
            "ecn_bits": link.ecn.low if link.ecn else None,
        }


def _flow_rows(network: Network) -> Iterator[dict[str, Any]]:
    routes = network.transfer_routes
    utilisations = np.array(network.link_utilisations())
    for index, flow in enumerate(network.flows):
        transfers = flow.transfers
        assert transfers
        spread = routes.spreads[index]
        shares, acknowledgement_shares = np.zeros((2, len(network.links)))
        shares[spread.links] = spread.shares
        acknowledgement_shares[routes.reverses[spread.links]] = spread.shares
        links = routes.links_of(index)
        sizes = transfers.distribution
        quantiles_bits = np.interp(_LEVELS, sizes.cumulative, sizes.bits)
        path = _MeanPath(network, index)
        idle_s = [path.mean_idle_s(sizes), *path.idle_s(quantiles_bits)]
        yield {
            "network": network.name,
            "flow": flow.name,
            "links": links.tolist(),
            "shares": shares[links].tolist(),
            "acknowledgement_shares": acknowledgement_shares[links].tolist(),
            "congestion_control": transfers.congestion_control,
            "senders": len(flow.senders),
            "receivers": len(flow.receivers),
            "rate_bps": network.transfers_per_s(index) * sizes.mean_bits,
            "transfers_per_s": network.transfers_per_s(index),
            "starts_at_once": transfers.at_once,
            "period_s": transfers.period_s,
            **dict(zip(SIZE_COLUMNS, [sizes.mean_bits, *quantiles_bits], strict=True)),
            "size_sd_bits": math.sqrt(max(sizes.mean_square_bits2 - sizes.mean_bits**2, 0)),
            "segment_bits": path.segment_bits,
            "initial_window_bits": path.initial_window * path.segment_bits,
            "min_rto_s": transfers.min_rto_s,
            "max_window_bits": transfers.max_window_bits,
            "mean_hops": spread.shares.sum(),
            "round_trip_s": path.round_trip_s(np.array(path.segment_bits)),
            "slowest_link_bps": min(network.links[link].rate_bps for link in spread.links),
            "max_link_utilisation": utilisations[spread.links].max(),
            "summed_utilisation": shares @ utilisations,
            **dict(zip(IDLE_COLUMNS, idle_s, strict=True)),
        }


class _MeanPath:
    """Estimates how long a flow's transfers take alone, as if all had the mean of its paths."""

    def __init__(self, network: Network, index: int) -> None:
        flow = network.flows[index]
        assert flow.transfers
        spread = network.transfer_routes.spreads[index]
        there = [network.links[link] for link in spread.links]
        back = [network.links[link] for link in network.transfer_routes.reverses[spread.links]]
        self.segment_bits = payload_bits(network, index)
        initial_bits = flow.transfers.initial_window_bits or INITIAL_WINDOW * self.segment_bits
        self.initial_window = math.ceil(initial_bits / self.segment_bits)
        self._max_window = np.ceil((flow.transfers.max_window_bits or math.inf) / self.segment_bits)
        self._s_per_bit = spread.shares @ [1 / link.rate_bps for link in there]
        self._empty_round_trip_s = spread.shares @ [
            link.passing_s(link.largest_frame_bits(flow) - self.segment_bits)
            + reverse.passing_s(reverse.acknowledgement_frame_bits)
            for link, reverse in zip(there, back, strict=True)
        ]
        self._segment_s = max(
            (link.largest_frame_bits(flow) + link.gap_bits) / link.rate_bps for link in there
        )

    def round_trip_s(self, payload_bits: Floats) -> Floats:
        return self._empty_round_trip_s + self._s_per_bit * payload_bits

    def idle_s(self, sizes_bits: Floats) -> Floats:
        """The first segment's round trip, the sending of the rest, and the waits after each window."""
        segments = sizes_bits / self.segment_bits
        times_s = self.round_trip_s(sizes_bits.clip(max=self.segment_bits))
        times_s += (segments - 1).clip(min=0) * self._segment_s
        # The receiver acknowledges the second segment of a window.
        round_s = self.round_trip_s(np.array(self.segment_bits)) + self._segment_s
        window = min(self.initial_window, self._max_window)
        sent = window
        while sent < segments.max() and window * self._segment_s < round_s:
            times_s += (segments > sent) * (round_s - window * self._segment_s)
            window = min(2 * window, self._max_window)
            sent += window
        return times_s

    def mean_idle_s(self, sizes: SizeDistribution) -> float:
        """By the midpoint rule, in steps that the distribution's own points divide further."""
        levels = np.union1d(sizes.cumulative, np.linspace(0, 1, 101))
        middles_bits = np.interp((levels[:-1] + levels[1:]) / 2, sizes.cumulative, sizes.bits)
        return float(np.diff(levels) @ self.idle_s(middles_bits))
