"""What no fit takes into account. It is refused before any measurement is read."""

from hopcast.base.errors import HopcastError
from hopcast.network.features import CLOCK_ERROR, GATES, MULTICAST, TRANSFERS, Gap, features, parts_in_use
from hopcast.network.model import Network

# A fit explains latency and loss by each port's own buffer, and by TCP that fills that buffer.
_NOT_FITTED = {TRANSFERS, "node.shared_buffer_bits", "link.ecn", "flow.traffic.congestion_control=dctcp"}
# No device's parameters say how exactly it keeps time, or how long it takes to copy a packet.
_NOT_FITTED |= GATES | CLOCK_ERROR | MULTICAST


def check_can_be_calibrated(network: Network) -> None:
    for part in parts_in_use(network):
        for feature in _NOT_FITTED.intersection(features(part)):
            raise HopcastError(
                f"{network.name}: measurements cannot be used with {Gap(feature, part).phrase}. "
                "Only the simulation of the file as it stands covers that."
            )
