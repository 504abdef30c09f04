"""Features whose simulated statistics are those of calibrated equipment."""

from dataclasses import replace

import numpy as np

from hopcast.calibrate.trial_runs import Window, full_length, simulated
from hopcast.config.recipe import Recipe
from hopcast.config.simulate import BuiltinSimulation
from hopcast.features import feature_tables
from hopcast.features.feature_tables import Features
from hopcast.formats.equipment_file import parse_equipment
from hopcast.network.model import Network
from hopcast.network.network_tables import from_json
from hopcast.tables.statistics import TARGETS

SOURCE = "built-in simulator on calibrated equipment"


def window_of(recipe: Recipe | None) -> Window | None:
    """A simulation with a late start shows what was measured. Any other stands for the long run."""
    simulation = recipe.simulation if recipe else None
    if isinstance(simulation, BuiltinSimulation) and simulation.start_s:
        return Window(simulation.start_s, simulation.duration_s)
    return None


def whole_networks(features: Features) -> list[Network]:
    definitions = dict(zip(features.definitions["network"], features.definitions["definition"], strict=True))
    return [from_json(definitions[name]) for name in features.networks]


def on_equipment(features: Features, equipment_text: str) -> Features:
    """A flow that delivers no packet on the equipment keeps its plain statistics."""
    equipment = parse_equipment(equipment_text).equipment
    window = window_of(features.recipe)
    networks = whole_networks(features)
    # A minimum depends on the length of the measurement that it is compared with.
    packets = features.flows.reindex(columns=["packets"])["packets"].to_numpy(np.float64, na_value=np.nan)
    of_networks = np.split(packets, np.cumsum([len(network.flows) for network in networks])[:-1])
    runs = [
        simulated(network, equipment, full_length(network, window), 0, own)
        for network, own in zip(networks, of_networks, strict=True)
    ]
    columns = [feature_tables.simulated(name) for name in TARGETS]
    flows = features.flows.copy()
    values = np.vstack(runs)
    flows[columns] = np.where(np.isnan(values), flows[columns].to_numpy(np.float64), values)
    return replace(features, flows=flows, sources=features.sources | {"simulation": SOURCE})
