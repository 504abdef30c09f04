"""Random numbers for the compiled loops. Each function takes a generator's state, and returns the next."""

import math
from collections.abc import Callable

import numpy as np

from hopcast.base.arrays import Floats
from hopcast.base.inlined import inlined

State = np.uint64


def _ziggurat(
    density: Callable[[float], float], inverse: Callable[[float], float], edge: float, area: float
) -> Floats:
    """The widths of Marsaglia and Tsang's 256 layers of equal area, from the base up."""
    widths = [area / density(edge), edge]
    while len(widths) < 256:
        widths.append(inverse(density(widths[-1]) + area / widths[-1]))
    return np.array([*widths, 0.0])


_EXP_X = _ziggurat(
    lambda x: math.exp(-x), lambda y: -math.log(y), 7.69711747013104972, 3.9496598225815571993e-3
)
_NORMAL_X = _ziggurat(
    lambda x: math.exp(-x * x / 2),
    lambda y: math.sqrt(-2 * math.log(y)),
    3.6541528853610088,
    4.928673233974658e-3,
)
_EXP_Y = np.exp(-_EXP_X)
_NORMAL_Y = np.exp(-(_NORMAL_X**2) / 2)


@inlined
def random_bits(state: State) -> tuple[np.uint64, State]:
    """SplitMix64. numpy's generators cost a call through a pointer for each draw, which is half the run."""
    state += np.uint64(0x9E3779B97F4A7C15)
    z = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31)), state


@inlined
def uniform(state: State) -> tuple[float, State]:
    """Above 0 and below 1."""
    bits, state = random_bits(state)
    return (float(np.int64(bits >> np.uint64(12))) + 0.5) * 2.0**-52, state


@inlined
def exponential(state: State) -> tuple[float, State]:
    while True:
        bits, state = random_bits(state)
        layer = bits & np.uint64(255)
        above = (bits & np.uint64(255)) + np.uint64(1)
        x = np.int64(bits >> np.uint64(11)) * 2.0**-53 * _EXP_X[layer]
        if x < _EXP_X[above]:
            return x, state
        u, state = uniform(state)
        if layer == 0:
            return _EXP_X[1] - math.log(u), state
        if _EXP_Y[layer] + u * (_EXP_Y[above] - _EXP_Y[layer]) < math.exp(-x):
            return x, state


@inlined
def normal(state: State) -> tuple[float, State]:
    while True:
        bits, state = random_bits(state)
        layer = bits & np.uint64(255)
        above = (bits & np.uint64(255)) + np.uint64(1)
        x = (np.int64(bits) >> 11) * 2.0**-52 * _NORMAL_X[layer]
        if abs(x) < _NORMAL_X[above]:
            return x, state
        u, state = uniform(state)
        while layer == 0:
            beyond = -math.log(u) / _NORMAL_X[1]
            u, state = uniform(state)
            if -2 * math.log(u) > beyond * beyond:
                return math.copysign(_NORMAL_X[1] + beyond, x), state
            u, state = uniform(state)
        if _NORMAL_Y[layer] + u * (_NORMAL_Y[above] - _NORMAL_Y[layer]) < math.exp(-x * x / 2):
            return x, state
