"""The features of drawn networks, with labels from a short simulation on drawn equipment."""

from dataclasses import dataclass, replace

import numpy as np

from hopcast.base.arrays import Floats
from hopcast.base.seeds import stream
from hopcast.calibrate.trial_runs import simulated, trial_length
from hopcast.features.build import build
from hopcast.features.equipped_simulation import on_equipment, whole_networks, window_of
from hopcast.features.feature_tables import Features
from hopcast.formats.equipment_file import parse_equipment
from hopcast.network.model import Network
from hopcast.tables.statistics import TARGETS
from hopcast.training.pretraining.draws import equipment_around, network_like

SOURCE = "simulated labels, on equipment that is drawn around the calibrated one"
# The work for one network's labels. A run this short cuts off the highest quantiles, which the measured
# labels then have to teach.
PACKET_HOPS = 3e5
# A measurement that does not count its packets is taken to have lasted this long.
USUAL_MEASUREMENT_S = 60.0


@dataclass(frozen=True)
class Draws:
    """Which networks to draw. Each depends only on the seed and its number."""

    seed: int
    first: int
    end: int
    equipment_spread: float
    has_calibrated_inputs: bool = False
    """Whether the model takes the calibrated simulation as its input, in place of the plain one."""


def simulated_features(measured: Features, equipment_text: str, draws: Draws) -> Features:
    """Return networks like the measured ones. Their labels are simulated, and no measured latency is read."""
    assert measured.recipe
    templates = whole_networks(measured)
    most_utilisation = max(max(network.link_utilisations()) for network in templates)
    calibrated = parse_equipment(equipment_text).equipment
    window = window_of(measured.recipe)
    measurement_s = _measurement_s(measured)
    networks = []
    labels = []
    for number in range(draws.first, draws.end):
        rng = stream(draws.seed, "pretraining", number)
        network = network_like(
            templates[rng.integers(len(templates))], f"simulated-{number}", most_utilisation, rng
        )
        equipment = equipment_around(calibrated, draws.equipment_spread, rng)
        length = trial_length(network, window, PACKET_HOPS, least_s=0.0)
        packets = _packets(network, measurement_s)
        networks.append(network)
        labels.append(np.column_stack([simulated(network, equipment, length, draws.seed, packets), packets]))
    features = build(networks, measured.recipe)
    flows = features.flows.copy()
    flows[[*TARGETS, "packets"]] = np.vstack(labels)
    features = replace(features, flows=flows, sources=features.sources | {"labels": SOURCE})
    return on_equipment(features, equipment_text) if draws.has_calibrated_inputs else features


def _measurement_s(measured: Features) -> float:
    """Return how long a usual flow was measured. The longer that is, the lower is its minimum."""
    durations_s = (measured.flows["packets"].astype(float) / measured.flows["packets_per_s"]).dropna()
    return float(durations_s.median()) if len(durations_s) else USUAL_MEASUREMENT_S


def _packets(network: Network, duration_s: float) -> Floats:
    return np.ceil([flow.shaped_packets_per_s * duration_s for flow in network.flows])
