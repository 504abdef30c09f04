"""The formulas on calibrated equipment. Their upper ends take in the errors of the fit."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hopcast.answers.answer import Answer, Basis, Estimate
from hopcast.base.arrays import Floats
from hopcast.network.equipment import equipped, for_kinds_of
from hopcast.network.evidence import OWN_SHARE_OF_STATED, Calibration, FitEvidence
from hopcast.network.model import Network
from hopcast.predict.equipment.model import error_factors
from hopcast.queueing.floors import Distances
from hopcast.queueing.formulas import StatedFormulas
from hopcast.queueing.network_arrays import Visits
from hopcast.queueing.overloads import Overloads
from hopcast.queueing.path_bounds import widest_variance
from hopcast.queueing.port_bounds import PortBounds
from hopcast.tables.statistics import LATENCIES


class EquippedFormulas(StatedFormulas):
    """It has no bound if nodes process packets, if delays are open, or if the probes contradict the fit."""

    def __init__(
        self, network: Network, link_doubts: Sequence[str], calibration: Calibration, explains_probes: bool
    ) -> None:
        evidence = calibration.evidence or FitEvidence()
        fitted = calibration.equipment
        ports_only = {
            kind: replace(
                device,
                random_delay_s=0.0,
                packets_per_s=None,
                buffer_bits=device.buffer_bits or evidence.least_buffers_bits.get(kind),
            )
            for kind, device in fitted.devices.items()
        }
        super().__init__(network, link_doubts, equipped(network, replace(fitted, devices=ports_only)))
        self._errors = dict(evidence.errors)
        in_use = for_kinds_of(network, fitted).devices
        devices = [in_use[network.kinds[node.name]] for node in network.nodes]
        self._is_trusted = explains_probes and not (
            evidence.measured_sums or any(device.has_processing for device in devices)
        )
        self._most_packets_per_s = np.array([device.packets_per_s or np.inf for device in devices])
        numbers = {node.name: number for number, node in enumerate(network.nodes)}
        self._link_ends = np.array([(numbers[link.source], numbers[link.target]) for link in network.links])

    def _has_only_ports(self, overloads: Overloads) -> bool:
        return super()._has_only_ports(overloads) and bool(np.isinf(self._most_packets_per_s).all())

    def _lost_at_steps(
        self, visits: Visits, overloads: Overloads, scale: float, rates_bps: Floats
    ) -> tuple[Floats, Floats]:
        """A node that is offered more packets than it can handle is an overload too."""
        table = visits.table
        packets_per_s = scale * self.flows.packets_per_s
        nodes = len(self._most_packets_per_s)
        ends = self._link_ends[table.links]
        sending = table.flows[table.counts > 0]
        sent_per_s = np.bincount(self.routes.ends[0][sending], packets_per_s[sending], nodes)

        def lost(shares: Floats) -> Floats:
            offered_per_s = sent_per_s + np.bincount(ends[:, 1], packets_per_s[visits.flows] * shares, nodes)
            of_nodes = (1 - self._most_packets_per_s / np.maximum(offered_per_s, 1e-300)).clip(min=0)
            return of_nodes[ends].max(axis=1)

        least, most = super()._lost_at_steps(visits, overloads, scale, rates_bps)
        certain_shares = np.where(visits.is_left_to_hash, 0, table.shares)
        return np.maximum(least, lost(certain_shares)), np.maximum(most, lost(table.shares))

    def _bases(self) -> list[Basis]:
        return [Basis.STOCHASTIC_BOUND] if self._is_trusted else []

    def _bound(
        self, visits: Visits, ports: PortBounds, basis: Basis, scale: float, distances: Distances
    ) -> Answer:
        plain = super()._bound(visits, ports, basis, scale, distances)
        factor = max(1, *(error_factors(self._errors, name)[1] for name in LATENCIES))
        if jitter := self._errors.get("variance_s2"):
            factor = max(factor, jitter.upper)
        fixed_s = (1 - OWN_SHARE_OF_STATED) * distances.nearest_s
        longest_s = fixed_s + factor * (plain.longest_s - fixed_s)
        loss_error = max(self._errors["loss"].upper, 0) if "loss" in self._errors else 0
        most_loss = plain.estimate("loss").sure.high
        if loss_error:
            most_loss = (np.sqrt(most_loss) + loss_error).clip(max=1) ** 2
        statistics = {
            "loss": Estimate.at_most(most_loss),
            "variance_s2": widest_variance(distances.nearest_s, longest_s),
        }
        return replace(plain, longest_s=longest_s, statistics=statistics)
