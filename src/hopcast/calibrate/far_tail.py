"""The spread of a random delay, as full runs show it.

The search's short trials cut off the far tail of long measurements. A spread that suits them can be far too
wide for a p99.99.
"""

from functools import cache

import numpy as np

from hopcast.base.arrays import Flags
from hopcast.calibrate.measured_networks import Measurements, misfit
from hopcast.calibrate.parameters import stepped
from hopcast.calibrate.trial_runs import UNCOUNTED_PACKETS, TrialRuns
from hopcast.network.equipment import Equipment

# The trials show the measured tail unless a usual measurement has this many times their packets.
TIMES_THE_PACKETS = 10
MOST_CHECKED_NETWORKS = 12
STEP = 1 / 4


def _is_cut_off(measurements: Measurements, rows: Flags, runs: TrialRuns) -> bool:
    times_as_many = np.nan_to_num(measurements.packets[rows], nan=UNCOUNTED_PACKETS) / runs.packets[rows]
    return bool(np.median(times_as_many) >= TIMES_THE_PACKETS)


def _with_spread(equipment: Equipment, kind: str, steps: int) -> Equipment:
    device = stepped(equipment.devices[kind], "random_spread", steps * STEP)
    return equipment.with_device(kind, device)


def _best_spread(
    equipment: Equipment, kind: str, measurements: Measurements, rows: Flags, runs: TrialRuns
) -> Equipment:
    @cache
    def misfit_at(steps: int) -> float:
        simulated = runs.full(_with_spread(equipment, kind, steps), measurements.numbers_of(rows))
        return misfit(simulated[rows], measurements.values[rows], measurements.weights[rows])

    way = -1 if misfit_at(-1) < misfit_at(0) else 1
    steps = 0
    while misfit_at(steps + way) < misfit_at(steps):
        steps += way
    return _with_spread(equipment, kind, steps)


def with_measured_tail(
    equipment: Equipment, measurements: Measurements, rows: Flags, runs: TrialRuns
) -> Equipment:
    """Return the equipment with the spreads that suit some of the searched `rows` best in full runs."""
    kinds = [kind for kind, device in equipment.devices.items() if device.random_delay_s]
    if not (kinds and _is_cut_off(measurements, rows, runs)):
        return equipment
    checked = rows & np.isin(measurements.network_of, measurements.numbers_of(rows)[:MOST_CHECKED_NETWORKS])
    for kind in kinds:
        equipment = _best_spread(equipment, kind, measurements, checked, runs)
    return equipment
