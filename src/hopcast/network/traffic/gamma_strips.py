"""Exact gamma variates from a table (Ahrens, Computing 54, 1995), for shapes of at least 1.

Strips of equal area cover the density, from its mode outwards. A draw is a random point of a random strip.
Nineteen in twenty lie below the strip's lower end of the density, and are taken without a look at it.
"""

import math
from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from hopcast.base.inlined import inlined
from hopcast.network.random_numbers import State, random_bits, uniform

STRIP = np.dtype(
    [
        ("inner", "f8"),  # its end towards the mode, where the density is as high as the strip
        ("width", "f8"),  # negative left of the mode
        ("sure_share", "f8"),  # of its height, which is under the density all along
        ("sure_width", "f8"),  # the width over that share
    ]
)
_STRIPS_PER_DENSITY = 250  # by their area. A few more are needed
# With over 400 shapes, each gets fewer strips. Its draws stay exact, but more need the density.
_STRIPS_IN_ALL = 100_000
_LEAST_STRIPS_PER_DENSITY = 10
_FRACTION_BITS = 54
# Where the density is below this share of its peak, no draw of 64 bits would land.
_LEAST_HEIGHT = 2.0**-80


def _height(x: float, mode: float) -> float:
    """Return the density as a share of its peak."""
    if x <= 0:
        return 0.0
    return math.exp(mode * math.log(x / mode) + mode - x) if mode else math.exp(-x)


def _strips(shape: float, per_density: int) -> Iterator[tuple[float, float, float, float]]:
    mode = shape - 1
    log_peak = (mode * math.log(mode) - mode if mode else 0.0) - math.lgamma(shape)
    area = math.exp(-log_peak) / per_density
    for direction in (1, -1) if mode else (1,):
        inner = mode
        height = 1.0
        while height > _LEAST_HEIGHT:
            width = direction * area / height
            outer_height = _height(inner + width, mode)
            sure_share = outer_height / height if outer_height > _LEAST_HEIGHT else 0.0
            yield inner, width, sure_share, width / sure_share if sure_share else 0.0
            inner += width
            height = outer_height


@lru_cache(maxsize=4)
def strips_of(shapes: tuple[float, ...]) -> tuple[NDArray[np.void], dict[float, range]]:
    """Return the strips of all these shapes in one array, and where each shape's are."""
    affordable = max(_STRIPS_IN_ALL // max(len(shapes), 1), _LEAST_STRIPS_PER_DENSITY)
    per_density = min(affordable, _STRIPS_PER_DENSITY)
    parts = [np.array(list(_strips(shape, per_density)), STRIP) for shape in shapes]
    ends = np.cumsum([len(part) for part in parts]).tolist()
    places = {
        shape: range(end - len(part), end) for shape, part, end in zip(shapes, parts, ends, strict=True)
    }
    return np.concatenate([np.empty(0, STRIP), *parts]), places


@inlined
def gamma(
    state: State, strips: NDArray[np.void], first: np.uint64, count: np.uint64, mode: float
) -> tuple[float, State]:
    while True:
        bits, state = random_bits(state)
        place = (bits >> np.uint64(64 - _FRACTION_BITS)) * count
        strip = strips[first + (place >> np.uint64(_FRACTION_BITS))]
        height_share = np.int64(place & np.uint64(2**_FRACTION_BITS - 1)) * 2.0**-_FRACTION_BITS
        if height_share < strip["sure_share"]:
            return strip["inner"] + height_share * strip["sure_width"], state
        u, state = uniform(state)
        step = u * strip["width"]
        x = strip["inner"] + step
        if x > 0:
            log_share = (mode * math.log(x / strip["inner"]) if mode else 0.0) - step
            if height_share < math.exp(log_share):
                return x, state
