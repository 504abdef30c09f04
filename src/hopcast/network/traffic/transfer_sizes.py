"""The sizes of a flow's transfers: a distribution to draw from, or a list with their times."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hopcast.base.arrays import Floats, Ints
from hopcast.network.traffic.by_content import ByContent


@dataclass(frozen=True)
class SizeDistribution:
    """A cumulative distribution of the payload, linear between its points. A step is a size given twice."""

    bits: tuple[float, ...]
    cumulative: tuple[float, ...]
    """From 0 to 1."""

    @classmethod
    def of_shares(cls, mix: Iterable[tuple[float, float]]) -> "SizeDistribution":
        """From sizes in bits, each with its share of the transfers, in any order and proportion."""
        bits, shares = np.transpose(sorted(mix))
        ends = np.cumsum(shares) / shares.sum()
        cumulative = [0.0, *np.repeat(ends, 2)[:-2].tolist(), 1.0]
        return cls(tuple(np.repeat(bits, 2).tolist()), tuple(cumulative))

    @cached_property
    def _pieces(self) -> tuple[Floats, Floats, Floats]:
        """The smallest and the largest size of each piece that has any transfers, and its share."""
        bits = np.array(self.bits, np.float64)
        shares = np.diff(self.cumulative)
        return bits[:-1][shares > 0], bits[1:][shares > 0], shares[shares > 0]

    @property
    def largest_bits(self) -> float:
        return float(self._pieces[1][-1])

    @property
    def mean_bits(self) -> float:
        low, high, shares = self._pieces
        return float(shares @ (low + high) / 2)

    @property
    def mean_square_bits2(self) -> float:
        low, high, shares = self._pieces
        return float(shares @ (low**2 + low * high + high**2) / 3)

    def mean_parts(self, part_bits: float) -> float:
        """Return into how many parts of at most this size a transfer is cut, on average."""
        low, high, shares = self._pieces

        def summed_up_to(bits: Floats) -> Floats:
            whole = bits // part_bits
            return (whole + 1) * (bits - whole * part_bits / 2)

        over_piece = (summed_up_to(high) - summed_up_to(low)) / np.where(high > low, high - low, 1)
        return float(shares @ np.where(high > low, over_piece, np.ceil(low / part_bits)))

    def share_up_to(self, bits: float) -> float:
        low, high, shares = self._pieces
        within = (np.clip(bits, low, high) - low) / np.where(high > low, high - low, 1)
        return float(shares @ np.where(high > low, within, low <= bits))

    def share_between(self, over_bytes: float, up_to_bytes: float) -> float:
        return self.share_up_to(8 * up_to_bytes) - self.share_up_to(8 * over_bytes)


@dataclass(frozen=True, eq=False)
class TransferList(ByContent):
    """Transfers in the order of their starts."""

    times_s: Floats
    bits: Ints
    """The payload of each."""

    def _arrays(self) -> tuple[Floats, Ints]:
        return self.times_s, self.bits

    @cached_property
    def sizes(self) -> SizeDistribution:
        return SizeDistribution.of_shares(zip(*np.unique(self.bits, return_counts=True), strict=True))

    def span_s(self, rate_bps: float) -> float:
        """Return when a link that carries this much payload has sent them all."""
        left_bits = np.cumsum(self.bits[::-1])[::-1]
        return float((self.times_s + left_bits / rate_bps).max())
