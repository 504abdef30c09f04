"""Model `simulation` with the short cut for the flows that need no packets, or lack enough."""

from dataclasses import replace

import numpy as np
import pandas as pd

from hopcast.base.arrays import Flags
from hopcast.network.model import Network
from hopcast.predict.forecast_table import CANNOT_TELL, MEETS_IN_SIMULATION, MISSES, lower, upper
from hopcast.predict.short_cut.estimates import Estimates
from hopcast.predict.short_cut.quick_verdicts import ShortCut, Status
from hopcast.predict.simulation_model import FIRST_PACKETS, USUAL_WORK, Simulated, simulate_repeatedly
from hopcast.predict.verdict import TOO_FAR, Verdict
from hopcast.simulate.engine.run import Progress, packet_hops
from hopcast.simulate.timescales import idle_hops_s
from hopcast.tables.latency_tables import FLOW_STATISTICS
from hopcast.tables.statistics import LATENCIES, QUANTILES

# A flow without an SLO takes the short cut if that fixes its p99 to within this share.
CLOSE_ENOUGH = 0.1
_COLUMNS = [
    *FLOW_STATISTICS.columns,
    "bound_s",
    *(end(name) for name in (*LATENCIES, "variance_s2", "loss", "goodput_bps") for end in (lower, upper)),
]


def is_fat(network: Network) -> bool:
    """Whether the usual budget of a simulation would leave a flow short of packets."""
    slowest_per_s = min(flow.shaped_packets_per_s for flow in network.flows)
    return packet_hops(network, FIRST_PACKETS / slowest_per_s) > USUAL_WORK


def _links_that_matter(network: Network, is_wanted: Flags) -> set[int]:
    """Those of the wanted flows, and those that change their traffic on its way: an overloaded link thins
    traffic out, and a scheduler bunches it.
    """
    loads = network.link_utilisations()
    shaping = {
        index for index, link in enumerate(network.links) if loads[index] > 1 or link.scheduler != "fifo"
    }
    links = {link for index in np.flatnonzero(is_wanted) for link in network.routes[index]}
    while True:
        crossing = [route for route in network.routes if links.intersection(route)]
        further = shaping.intersection(link for route in crossing for link in route) - links
        if not further:
            return links
        links |= further


def _around(network: Network, is_wanted: Flags) -> tuple[Network, list[int]]:
    """The wanted flows and those that can delay them, with their indices. Only they keep their SLOs."""
    kept = list(range(len(network.flows)))
    shares_only_links = not (network.return_routes or any(link.processing for link in network.links))
    if shares_only_links:
        links = _links_that_matter(network, is_wanted)
        senders = [(flow.whole or flow).name for flow in network.flows]
        near = {senders[index] for index in kept if links.intersection(network.routes[index])}
        kept = [index for index in kept if senders[index] in near]
    flows = (
        network.flows[index] if is_wanted[index] else replace(network.flows[index], slo=()) for index in kept
    )
    return replace(network, flows=tuple(flows)), kept


class _Quick:
    """The short cut's answer for a network whose flows each have one path."""

    def __init__(self, network: Network) -> None:
        self._network = network
        short_cut = ShortCut(network, is_placed=True)
        self._ends = short_cut.intact_ends()
        self._statuses = short_cut.statuses(short_cut.table, self._ends)
        self.has_slo = short_cut.has_slo
        is_bounded = np.isfinite(self._ends.scale_s)
        self.is_clear: Flags = (
            is_bounded & self.has_slo & np.isin(self._statuses, (Status.FINE, Status.DISTANCE))
        )
        self.is_close: Flags = ~self.has_slo & (
            self._ends.upper("p99_s", self._ends.most_loss) <= (1 + CLOSE_ENOUGH) * self._ends.nearest_s
        )

    def filled_in(self, simulated: Simulated, is_taken: Flags) -> Simulated:
        """With the short cut's rows for some flows."""
        network = self._network
        ends = self._ends
        estimates = Estimates(network)
        uppers = {name: ends.upper(name) for name in ("mean_s", "min_s", *QUANTILES, "variance_s2", "loss")}
        hops_s = list(simulated.hops_s)
        idle_s = idle_hops_s(network)
        verdicts = dict(simulated.verdicts)
        loss_verdicts = dict(simulated.loss_verdicts)
        rows = {}
        for index in np.flatnonzero(is_taken).tolist():
            flow = network.flows[index]
            row = estimates.statistics(index, ends.scale_s[index])
            for name, own in uppers.items():
                row[name] = min(row[name], own[index])
                row[upper(name)] = own[index]
                row[lower(name)] = row["min_s"] if name in LATENCIES else 0.0
            row |= {
                lower("mean_s"): ends.least_mean_s[index],
                upper("min_s"): row["min_s"],
                lower("loss"): row["loss"],
            }
            rows[index] = row | {"network": network.name, "flow": flow.name}
            hops_s[index] = idle_s[index] + np.append(estimates.waits_s(index), 0)
            if flow.slo:
                is_fine = self._statuses[index] == Status.FINE
                verdicts[index] = Verdict(MEETS_IN_SIMULATION) if is_fine else Verdict(MISSES, TOO_FAR)
                loss_verdicts[index] = Verdict(MEETS_IN_SIMULATION if is_fine else CANNOT_TELL)
        others = simulated.flows.drop(index=list(rows), errors="ignore")
        quick = pd.DataFrame.from_dict(rows, orient="index").reindex(columns=_COLUMNS)
        table = pd.concat([others, quick] if len(others) else [quick]).sort_index()
        return replace(
            simulated,
            flows=table.astype({name: float for name in table if str(name).startswith("packets")}),
            verdicts=verdicts,
            loss_verdicts=loss_verdicts,
            unsettled=simulated.unsettled - rows.keys(),
            hops_s=hops_s,
            short_cut=frozenset(rows),
        )


def _renumbered(simulated: Simulated, kept: list[int], is_wanted: Flags) -> Simulated:
    """As of the whole network, with only the wanted flows."""
    numbers = {place: index for place, index in enumerate(kept) if is_wanted[index]}
    hops_s = [np.empty(0)] * len(is_wanted)
    for place, index in numbers.items():
        hops_s[index] = simulated.hops_s[place]
    return replace(
        simulated,
        flows=simulated.flows.loc[list(numbers)].rename(index=numbers),
        verdicts={numbers[place]: each for place, each in simulated.verdicts.items()},
        loss_verdicts={numbers[place]: each for place, each in simulated.loss_verdicts.items()},
        overloaded={numbers[place] for place in simulated.overloaded & numbers.keys()},
        unsettled={numbers[place] for place in simulated.unsettled & numbers.keys()},
        hops_s=hops_s,
    )


def simulate_with_short_cut(
    network: Network, seed: int, progress: Progress | None = None, most_work: float | None = None
) -> Simulated:
    """In a fat network the short cut comes first. In any other it only helps where the runs cannot tell."""
    if not is_fat(network):
        simulated = simulate_repeatedly(network, None, seed, progress, most_work)
        untold = [index for index, verdict in simulated.verdicts.items() if verdict.word == CANNOT_TELL]
        if not untold:
            return simulated
        quick = _Quick(network)
        is_taken = quick.is_clear & np.isin(np.arange(len(network.flows)), untold)
        return quick.filled_in(simulated, is_taken) if is_taken.any() else simulated
    quick = _Quick(network)
    is_taken = quick.is_clear | quick.is_close
    if not is_taken.any():
        return simulate_repeatedly(network, None, seed, progress, most_work)
    simulated = Simulated(pd.DataFrame(), {}, {}, set(), set(), [np.empty(0)] * len(is_taken), 0, 0.0)
    if not is_taken.all():
        part, kept = _around(network, ~is_taken)
        simulated = _renumbered(simulate_repeatedly(part, None, seed, progress, most_work), kept, ~is_taken)
    return quick.filled_in(simulated, is_taken)
