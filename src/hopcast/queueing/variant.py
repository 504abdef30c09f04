"""One case that a plan asks about."""

from dataclasses import dataclass, replace

from hopcast.base.arrays import Floats
from hopcast.network.model import Network
from hopcast.network.what_if import scaled, without_links


@dataclass(frozen=True)
class Variant:
    """A network with failed links, more or less traffic, and perhaps faster links."""

    failed: frozenset[int] = frozenset()
    scale: float = 1.0
    rates_bps: Floats | None = None

    def of(self, network: Network) -> Network:
        if self.rates_bps is not None:
            rates_bps = zip(network.links, self.rates_bps.tolist(), strict=True)
            network = replace(network, links=tuple(replace(link, rate_bps=rate) for link, rate in rates_bps))
        return without_links(network if self.scale == 1 else scaled(network, self.scale), self.failed)
