"""Exponential gaps, each the quantile of a hidden Gaussian series."""

import math

import numpy as np

from hopcast.network.flow import Flow
from hopcast.network.traffic import Autocorrelated
from hopcast.simulate.compiled import inlined
from hopcast.simulate.traffic.random_numbers import State, normal
from hopcast.simulate.traffic.source import NextPacket, Start, Tables, with_size
from hopcast.tables.histogram import PS_PER_S


def start(source: np.void, flow: Flow, start: Start) -> None:
    assert isinstance(flow.traffic, Autocorrelated)
    source["gap_ps"] = PS_PER_S / flow.packets_per_s
    source["correlation"] = flow.traffic.correlation
    source["hidden"] = start.rng.normal()


@inlined
def next_hidden(source: np.void, state: State) -> tuple[float, State]:
    noise, state = normal(state)
    correlation = source["correlation"]
    source["hidden"] = correlation * source["hidden"] + math.sqrt(1 - correlation**2) * noise
    return source["hidden"], state


@inlined
def next_packet(source: np.void, tables: Tables, state: State) -> NextPacket:
    hidden, state = next_hidden(source, state)
    draw = -math.log(math.erfc(hidden / math.sqrt(2)) / 2)
    return with_size(draw * source["gap_ps"], source, tables, state)
