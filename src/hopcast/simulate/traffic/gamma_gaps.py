"""Gamma-distributed gaps."""

import math

import numpy as np

from hopcast.network.flow import Flow
from hopcast.network.traffic import Gamma
from hopcast.simulate.compiled import inlined
from hopcast.simulate.traffic.random_numbers import State, exponential, gamma
from hopcast.simulate.traffic.source import LONGEST_GAP_PS, NextPacket, Start, Tables, with_size
from hopcast.tables.histogram import PS_PER_S


def start(source: np.void, flow: Flow, start: Start) -> None:
    """It starts with a whole gap, as in OMNeT++, unless it is to show the long run."""
    assert isinstance(flow.traffic, Gamma)
    shape = flow.traffic.shape
    source["shape"] = shape
    source["gap_ps"] = PS_PER_S / flow.packets_per_s / shape
    source["gamma_d"] = (shape + 1 if shape < 1 else shape) - 1 / 3
    source["gamma_c"] = 1 / math.sqrt(9 * source["gamma_d"])
    if start.is_long_run:  # a random moment is more likely to lie in a long gap
        left_ps = start.rng.random() * start.rng.gamma(shape + 1, source["gap_ps"])
        source["next_ps"] = int(min(left_ps, LONGEST_GAP_PS))
        source["bits"] = start.any_size_bits(flow)


@inlined
def next_packet(source: np.void, tables: Tables, state: State) -> NextPacket:
    draw, state = gamma(state, source["gamma_d"], source["gamma_c"])
    if source["shape"] < 1:
        shrink, state = exponential(state)
        draw *= math.exp(-shrink / source["shape"])
    return with_size(draw * source["gap_ps"], source, tables, state)
