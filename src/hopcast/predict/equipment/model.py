"""The simulation on calibrated equipment. Its intervals take in the fit's errors and what it left open."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from hopcast.answers.forecast_table import lower, shown_columns, upper
from hopcast.answers.judge import judge
from hopcast.answers.slos import Slos
from hopcast.base.arrays import Flags, Floats
from hopcast.calibrate.unexplained import Unexplained
from hopcast.network.equipment import Equipment, equipped, for_kinds_of, steady_part
from hopcast.network.evidence import OWN_SHARE_OF_STATED, Calibration, Errors, FitEvidence
from hopcast.network.measured_path import MeasuredPath
from hopcast.network.model import Network
from hopcast.predict.equipment.open_buffers import with_least_buffers
from hopcast.predict.equipment.open_delays import delay_room_s
from hopcast.predict.prediction import Prediction, with_open_limits
from hopcast.predict.probes.measured_ports import MeasuredPorts
from hopcast.predict.probes.path_answers import path_answers
from hopcast.predict.probes.shared_paths import SharedPaths
from hopcast.predict.simulation.simulator import Simulator
from hopcast.tables.statistics import LATENCIES

# No run confirms a maximum, so the model has none.
TARGETS = tuple(name for name in LATENCIES if name != "max_s")
# From the lowest to the highest, as a rule.
_RISING = ("min_s", "p25_s", "p50_s", "mean_s", *LATENCIES[LATENCIES.index("p75_s") :])


@dataclass(frozen=True)
class EquippedRuns:
    network: Network
    floors_s: Floats
    """What no packet can be faster than."""
    fixed_s: Floats
    """The part of each latency that the calibration's errors do not scale."""
    simulated: Prediction
    at_worst: Prediction | None
    """The same with the smallest buffers that the measurements allow and with all flows on one core, as far
    as either is open.
    """
    steady: Prediction
    """The same on the equipment's steady part, if paths were measured."""
    shared: SharedPaths | None
    room_s: Floats
    """[flows, (less, more)] of the fixed delays."""


def error_factors(errors: dict[str, Errors], name: str) -> tuple[float, float]:
    """Return the factors on a latency's lower and upper end.

    One that was not measured gets the widest of the next below it and of all above it.
    """
    if name in errors:
        return errors[name].lower, errors[name].upper
    place = _RISING.index(name)
    below = [errors[other] for other in _RISING[:place] if other in errors]
    above = [errors[other] for other in _RISING[place:] if other in errors]
    near = below[-1:] + above
    lows = [
        each.lower for each in near if each is not errors.get("max_s")
    ]  # a longer run has a larger maximum
    return min(lows, default=1.0), max((each.upper for each in near), default=1.0)


class EquippedModel:
    def __init__(self, calibration: Calibration, probed: Sequence[MeasuredPath] = ()) -> None:
        """`probed` are measurements that the equipment was not fitted to."""
        self.calibration = calibration
        self.evidence = calibration.evidence or FitEvidence()
        paths = [Unexplained(path) for path in (*self.evidence.paths, *probed)]
        is_current = not (calibration.is_edited and self.evidence.paths)
        self.measured = MeasuredPorts(paths, is_current) if paths else None

    def kinds_in(self, network: Network) -> dict[str, str]:
        """By node, the kind that it has in the equipment."""
        devices = self.calibration.equipment.devices
        return {
            node: kind if kind in devices else next(iter(devices)) for node, kind in network.kinds.items()
        }

    def open_buffers(self, network: Network, flow: int) -> list[str]:
        """The kinds on a flow's path whose ports have a buffer that the measurements do not fix."""
        kinds = self.kinds_in(network)
        links = (network.links[index] for index in network.routes[flow])
        on_path = dict.fromkeys(kinds[link.source] for link in links if link.lacks_buffer)
        return [kind for kind in on_path if kind in self._least_buffers_bits]

    @property
    def _least_buffers_bits(self) -> dict[str, float]:
        devices = self.calibration.equipment.devices
        least_bits = self.evidence.least_buffers_bits
        return {
            kind: least_bits[kind] for kind in devices if kind in least_bits and not devices[kind].buffer_bits
        }

    def has_open_cores(self, network: Network) -> bool:
        equipment = self.calibration.equipment
        has_cores = any(equipment.devices[kind].cores > 1 for kind in self.kinds_in(network).values())
        return has_cores and not {flow.name for flow in network.flows} <= equipment.flow_cores.keys()

    def _on_worst_cores(self, network: Network) -> Equipment:
        devices = dict(self.calibration.equipment.devices)
        for kind, device in devices.items():
            if device.packets_per_s and self.has_open_cores(network):
                one_core_per_s = device.packets_per_s / device.cores
                devices[kind] = replace(device, packets_per_s=one_core_per_s, cores=1, flow_cores=())
        return replace(self.calibration.equipment, devices=devices)

    def prepare(self, network: Network, is_wanted: Flags, simulate: Simulator) -> EquippedRuns:
        equipment = self.calibration.equipment
        for_kinds_of(network, equipment)  # it refuses a node of an unknown kind
        kinds = self.kinds_in(network)
        named = replace(
            network, nodes=tuple(replace(node, equipment=kinds[node.name]) for node in network.nodes)
        )
        real = equipped(named, equipment)
        doubtful = with_least_buffers(named, self._on_worst_cores(network), self._least_buffers_bits)
        steady = equipped(named, steady_part(equipment)) if self.measured else real
        room_s = delay_room_s(named, equipment, self.evidence)
        shared = SharedPaths(self.measured, network) if self.measured else None
        if shared and simulate.only_judges:
            is_wanted = np.array(
                [wanted and not shared.leaves_open(flow) for flow, wanted in enumerate(is_wanted)]
            )
        on_steady = simulate(steady, is_wanted)
        settled = None
        if shared and not steady == real == doubtful:
            alone = path_answers(shared, is_wanted, on_steady.answer, on_steady.answer, room_s[:, 1])
            settled = judge(Slos.of(network.flows), [alone.measured])

        def simulated(on_equipment: Network) -> Prediction:
            """No run is made for the sake of a limit that the measurements settle."""
            return simulate(with_open_limits(on_equipment, settled) if settled else on_equipment, is_wanted)

        links = [replace(link, delay_s=0.0) if link.lacks_delay else link for link in network.links]
        stated_s = np.array(replace(network, links=tuple(links)).stated_delays_s())
        return EquippedRuns(
            network,
            floors_s=stated_s,
            fixed_s=(1 - OWN_SHARE_OF_STATED) * stated_s,
            simulated=on_steady if real == steady else simulated(real),
            at_worst=None if doubtful == real else simulated(doubtful),
            steady=on_steady,
            shared=shared,
            room_s=room_s,
        )

    def widened(self, runs: EquippedRuns, simulated: Prediction) -> pd.DataFrame:
        """A simulation's table, with the calibration's errors and its open delays in the intervals."""
        errors = dict(self.evidence.errors)
        table = shown_columns(simulated.answer).drop(columns=["max_s", lower("max_s"), upper("max_s")])
        less_s, more_s = runs.room_s.T
        for name in TARGETS:
            low, high = error_factors(errors, name)
            lower_s = runs.fixed_s + low * (table[lower(name)] - runs.fixed_s) - less_s
            table[lower(name)] = np.maximum(lower_s, runs.floors_s)
            table[upper(name)] = runs.fixed_s + high * (table[upper(name)] - runs.fixed_s) + more_s
        if errors:
            jitter = errors.get("variance_s2")
            low, high = (jitter.lower, jitter.upper) if jitter else error_factors(errors, "p99_s")
            table[lower("variance_s2")] *= low**2
            table[upper("variance_s2")] *= high**2
        if loss := errors.get("loss"):
            table[lower("loss")] = (np.sqrt(table[lower("loss")]) + loss.lower).clip(0, 1) ** 2
            table[upper("loss")] = (np.sqrt(table[upper("loss")]) + loss.upper).clip(0, 1) ** 2
        return table
