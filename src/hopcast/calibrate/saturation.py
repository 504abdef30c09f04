"""A packet rate may put a measured node near saturation only if that node's network clearly shows it.

The search sees only some networks, and forgives outliers. So a rate that suits the lightly loaded ones can
saturate the few busiest, and predict milliseconds where there were none.
"""

from dataclasses import replace

import numpy as np

from hopcast.base.arrays import Flags
from hopcast.calibrate.measured_networks import MEAN, Measurements, misfit
from hopcast.calibrate.sampling_noise import CLEAR_GAIN
from hopcast.calibrate.trial_runs import TrialRuns
from hopcast.network.equipment import Equipment
from hopcast.network.model import Network

# A node is near saturation beyond this share of its packet rate.
MOST_LOAD = 0.8
MOST_CHECKED_NETWORKS = 5


def _busiest_per_s(network: Network, kind: str) -> float:
    loads = network.node_packets_per_s()
    return max((loads[node] for node, own in network.kinds.items() if own == kind), default=0.0)


def _with_rate(equipment: Equipment, kind: str, packets_per_s: float, runs: TrialRuns) -> Equipment:
    """A random delay grows with it, so that the median flow keeps its mean latency."""
    device = equipment.devices[kind]
    faster = replace(device, packets_per_s=packets_per_s)
    if not device.random_delay_s:
        return equipment.with_device(kind, faster)
    doubled = replace(faster, random_delay_s=2 * device.random_delay_s)
    options = [tuple(equipment.with_device(kind, each).devices.items()) for each in (device, faster, doubled)]
    wanted_s, least_s, most_s = (trial[:, MEAN] for trial in runs.trials(options, runs.searched))
    is_affected = most_s > least_s
    if not is_affected.any():
        return equipment.with_device(kind, faster)
    share = np.nanmedian((wanted_s - least_s)[is_affected] / (most_s - least_s)[is_affected])
    return equipment.with_device(
        kind, replace(faster, random_delay_s=device.random_delay_s * (1 + float(np.clip(share, 0, 1))))
    )


def without_unseen_saturation(
    equipment: Equipment, measurements: Measurements, rows: Flags, runs: TrialRuns
) -> Equipment:
    """Return the equipment with such rates raised. Only the measurements in `rows` are looked at."""
    for kind, device in equipment.devices.items():
        if not device.packets_per_s:
            continue
        busiest_per_s = [_busiest_per_s(part.traffic, kind) for part in measurements.parts]
        near_per_s = MOST_LOAD * device.packets_per_s
        if max(busiest_per_s) <= near_per_s:
            continue
        raised = _with_rate(equipment, kind, max(busiest_per_s) / MOST_LOAD, runs)
        numbers = sorted(measurements.numbers_of(rows), key=busiest_per_s.__getitem__)
        numbers = [n for n in numbers[-MOST_CHECKED_NETWORKS:] if busiest_per_s[n] > near_per_s]
        if numbers:
            own = rows & np.isin(measurements.network_of, numbers)
            as_fitted, if_raised = (
                misfit(runs.full(each, numbers)[own], measurements.values[own], measurements.weights[own])
                for each in (equipment, raised)
            )
            if as_fitted < CLEAR_GAIN * if_raised:
                continue
        equipment = raised
    return equipment
