"""Random networks like a measured one, and random equipment like the calibrated one."""

from dataclasses import replace

import numpy as np

from hopcast.network.equipment import Device, Equipment
from hopcast.network.model import Network

# Standard deviations of the logarithm of a factor on one flow's rate, and of one on all rates together.
FLOW_RATE_SPREAD = 0.7
LOAD_SPREAD = 0.2
# The values of a device that vary, each with its share of the spread. Latency is sensitive to a packet rate.
VARIED_VALUES = {
    "delay_s": 1.0,
    "delay_s_per_bit": 1.0,
    "random_delay_s": 1.0,
    "random_spread": 1.0,
    "packets_per_s": 0.5,
    "buffer_bits": 1.0,
    "burst_s": 1.0,
}


def network_like(measured: Network, name: str, most_utilisation: float, rng: np.random.Generator) -> Network:
    """Return a network with the same links, whose flows are drawn from the measured one's, at other rates.

    A flow is slowed down if a link of its path would otherwise be offered more than `most_utilisation`.
    """
    count = len(measured.flows)
    factors = rng.lognormal(0, LOAD_SPREAD) * rng.lognormal(0, FLOW_RATE_SPREAD, count)
    flows = [
        replace(measured.flows[index].scaled(factor), name=f"f{number}")
        for number, (index, factor) in enumerate(
            zip(rng.integers(count, size=count), factors.tolist(), strict=True)
        )
    ]
    drawn = replace(measured, name=name, flows=tuple(flows))
    utilisations = drawn.link_utilisations()
    fitting = [
        flow.scaled(min(1.0, most_utilisation / max(utilisations[link] for link in route)))
        for flow, route in zip(drawn.flows, drawn.routes, strict=True)
    ]
    return replace(drawn, flows=tuple(fitting))


def equipment_around(calibrated: Equipment, spread: float, rng: np.random.Generator) -> Equipment:
    """Return the equipment with a log-normal factor on each value. An effect that it lacks stays absent."""

    def varied(device: Device) -> Device:
        values = {
            name: value * rng.lognormal(0, share * spread)
            for name, share in VARIED_VALUES.items()
            if (value := getattr(device, name))
        }
        return replace(device, **values)

    return replace(calibrated, devices={kind: varied(device) for kind, device in calibrated.devices.items()})
