"""The short cut on calibrated equipment. Its upper ends take in the errors of the fit."""

from dataclasses import replace

import numpy as np
import pandas as pd

from hopcast.base.arrays import Flags, Floats
from hopcast.network.equipment import equipped, for_kinds_of
from hopcast.network.evidence import OWN_SHARE_OF_STATED, Calibration, Evidence
from hopcast.network.model import Network
from hopcast.predict.equipped_model import error_factors
from hopcast.predict.measured import Probe
from hopcast.predict.short_cut.path_ends import PathEnds
from hopcast.predict.short_cut.quick_verdicts import ShortCut
from hopcast.predict.short_cut.route_table import RouteTable
from hopcast.tables.statistics import LATENCIES, STATISTICS


class EquippedShortCut(ShortCut):
    """It confirms nothing if nodes process packets, if delays are open, or if a probe is beyond it."""

    def __init__(
        self, network: Network, calibration: Calibration, probes: pd.DataFrame | None, is_doubtful: Flags
    ) -> None:
        evidence = calibration.evidence or Evidence()
        fitted = calibration.equipment
        devices = {
            kind: replace(
                device,
                random_delay_s=0.0,
                packets_per_s=None,
                buffer_bits=device.buffer_bits or evidence.least_buffers_bits.get(kind),
            )
            for kind, device in fitted.devices.items()
        }
        super().__init__(equipped(network, replace(fitted, devices=devices)), is_doubtful=is_doubtful)
        self._errors = dict(evidence.errors)
        self._stated_s = np.array(
            [
                network.node_delays_s[link.target] + (0 if link.lacks_delay else link.delay_s)
                for link in network.links
            ]
        )
        in_use = for_kinds_of(network, fitted).devices
        has_processing = any(in_use[kind].has_processing for kind in network.kinds.values())
        self._is_trusted = not (has_processing or evidence.measured_sums)
        if self._is_trusted and probes is not None:
            self._is_trusted = self._explains(probes)

    def _explains(self, probes: pd.DataFrame) -> bool:
        ends = self.intact_ends()
        lost = self.most_loss(ends)
        uppers = {
            name: self.upper(name, self.table, ends, np.zeros(len(lost)))
            for name in (*LATENCIES, "variance_s2")
        }
        numbers = probes[list(STATISTICS)].astype(float).dropna(how="all")
        for flow, row in zip(numbers.index, numbers.to_dict("records"), strict=True):
            probe = Probe.of(row)
            floors = probe.floors_s | {"variance_s2": probe.variance_s2}
            if probe.loss > lost[flow] or any(floor > uppers[name][flow] for name, floor in floors.items()):
                return False
        return True

    def most_loss(self, ends: PathEnds) -> Floats:
        if not self._is_trusted:
            return np.ones(len(ends.is_split))
        error = self._errors["loss"].upper if "loss" in self._errors else 0
        return (np.sqrt(ends.most_loss) + max(error, 0)).clip(max=1) ** 2

    def upper(self, name: str, table: RouteTable, ends: PathEnds, lost: Floats) -> Floats:
        if not self._is_trusted:
            return np.full(len(lost), np.inf)
        plain = super().upper(name, table, ends, lost)
        if name == "loss":
            return plain
        if name == "variance_s2":
            jitter = self._errors.get(name)
            return plain * max(jitter.upper if jitter else error_factors(self._errors, "p99_s")[1], 1) ** 2
        fixed_s = (1 - OWN_SHARE_OF_STATED) * self.least_s(table, plain)
        return fixed_s + max(error_factors(self._errors, name)[1], 1) * (plain - fixed_s)

    def least_s(self, table: RouteTable, idle_s: Floats) -> Floats:
        """Only the stated delays are sure."""
        return table.least(self._stated_s[table.links])
