"""Exponential gaps whose rate follows a hidden Gaussian series."""

import math

import numpy as np

from hopcast.network.flow import Flow
from hopcast.network.traffic import Modulated
from hopcast.simulate.compiled import inlined
from hopcast.simulate.traffic.autocorrelated import next_hidden
from hopcast.simulate.traffic.random_numbers import State, exponential
from hopcast.simulate.traffic.source import NextPacket, Start, Tables, with_size
from hopcast.tables.histogram import PS_PER_S


def start(source: np.void, flow: Flow, start: Start) -> None:
    assert isinstance(flow.traffic, Modulated)
    source["correlation"] = flow.traffic.correlation
    source["hidden"] = start.rng.normal()
    source["sigma"] = flow.traffic.sigma
    source["gap_ps"] = PS_PER_S / flow.packets_per_s * math.exp(-(flow.traffic.sigma**2) / 2)


@inlined
def next_packet(source: np.void, tables: Tables, state: State) -> NextPacket:
    hidden, state = next_hidden(source, state)
    draw, state = exponential(state)
    return with_size(draw * math.exp(-source["sigma"] * hidden) * source["gap_ps"], source, tables, state)
