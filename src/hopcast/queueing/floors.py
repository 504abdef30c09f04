"""What no flow can do better than, however little it queues: its distance, its links' loss, and a cut."""

from collections.abc import Iterable

import numpy as np

from hopcast.answers.answer import Answer, Basis, Cause, Estimate, text_where, texts
from hopcast.base.arrays import Flags, Floats
from hopcast.queueing.network_arrays import Visits
from hopcast.tables.statistics import LATENCIES, QUANTILES

CUT_OFF = "it is cut off"
NO_WAY_BACK = "its detour has a link with no way back for its acknowledgements"
TOO_FAR = "the distance alone is above its limit"
LOSSY_LINKS = "the links of its path lose packets at random"


def cut_off(is_cut: Flags) -> Answer:
    return Answer.of(Basis.PROOF, len(is_cut), Cause.CUT_OFF, faults=text_where(is_cut, CUT_OFF))


def partly_cut_off(share: float) -> str:
    return f"no path is left for {100 * share:.3g}% of its transfers"


def cut_transfers(cut_shares: Floats) -> Answer:
    """A transfer that never starts never ends, so one pair without a path breaks its flow."""
    faults = texts(len(cut_shares))
    for flow in np.flatnonzero(cut_shares):
        faults[flow] = partly_cut_off(cut_shares[flow]) if cut_shares[flow] < 1 else CUT_OFF
    return Answer.of(Basis.PROOF, len(faults), Cause.CUT_OFF, faults=faults)


def no_way_back(visits: Visits, is_one_way: Flags) -> Answer:
    """`is_one_way` has the steps of TCP flows that cannot be acknowledged. A hash may avoid some of them."""
    is_sure = visits.surely(is_one_way.astype(np.float64)) > 0
    faults = text_where(is_sure, NO_WAY_BACK)
    doubts = text_where(visits.table.having(is_one_way), NO_WAY_BACK)
    return Answer.of(Basis.PROOF, len(faults), Cause.CUT_OFF, faults=faults, doubts=doubts)


def link_losses(visits: Visits, losses: Floats) -> Answer:
    """`losses` is by link."""
    count = len(visits.table.flows)
    of_steps = -np.log1p(-losses.clip(max=1 - 1e-16))[visits.table.links]
    is_split = visits.of_flows.is_split[visits.table.flows]
    least = -np.expm1(-visits.table.least(of_steps))
    most = visits.table.largest(of_steps)
    # Over a split, the loss is concave in the sum of a path's steps, so it lies above its chord.
    over_split = -np.expm1(-most) * visits.table.mean(of_steps) / np.maximum(most, 1e-300)
    loss = Estimate.at_least(np.where(is_split, over_split, least) * (1 - 1e-9), texts(count, LOSSY_LINKS))
    return Answer.of(Basis.PROOF, count, Cause.LINK_LOSS, statistics={"loss": loss})


class Distances:
    """What each flow takes if it meets no other packet."""

    def __init__(
        self, visits: Visits, first_node_s: Floats, least_steps_s: Floats, mean_steps_s: Floats
    ) -> None:
        """The steps' times are those of a flow's smallest packet, and of its mean one."""
        table = visits.table
        self._is_split = visits.of_flows.is_split[table.flows]
        self.nearest_s = first_node_s + table.least(least_steps_s)
        sums_s, self._farthest_shares = table.largest_with_share(least_steps_s)
        self._farthest_s = first_node_s + sums_s
        self._visits = visits
        self._first_node_s = first_node_s
        self._mean_steps_s = mean_steps_s

    def _least_s(self, name: str) -> Floats:
        if name == "mean_s":
            return self._first_node_s + self._visits.surely(self._mean_steps_s)
        if name == "min_s":
            return self.nearest_s
        decides = self._is_split & (self._farthest_shares > 1 - QUANTILES.get(name, 1))
        return np.where(decides, self._farthest_s, self.nearest_s)

    def _answer(self, least_s: dict[str, Floats]) -> Answer:
        why = texts(len(self.nearest_s), TOO_FAR)
        # The simulator rounds each time to a picosecond.
        statistics = {name: Estimate.at_least(each * (1 - 1e-9), why) for name, each in least_s.items()}
        return Answer.of(Basis.PROOF, len(why), Cause.DISTANCE, statistics=statistics)

    def on_any_path(self, statistics: Iterable[str]) -> Answer:
        return self._answer({name: self._least_s(name) for name in statistics if name in LATENCIES})

    def on_longest_path(self, statistics: Iterable[str]) -> Answer:
        """Return what would hold if a hash gave each flow that is not split its longest path."""
        longest_s = np.where(self._is_split, 0, self._farthest_s)
        return self._answer({name: longest_s for name in statistics if name in LATENCIES})
