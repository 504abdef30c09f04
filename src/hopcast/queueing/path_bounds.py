"""What each flow's latency and loss do not exceed on any of its paths, from the bounds of their ports."""

from dataclasses import replace

import numpy as np

from hopcast.answers.answer import Answer, Basis, Estimate, texts
from hopcast.answers.judge import NEGLIGIBLE_LOSS
from hopcast.base.arrays import Flags, Floats
from hopcast.queueing.network_arrays import Visits
from hopcast.queueing.port_bounds import LATE_SHARE, PortBounds
from hopcast.tables.statistics import QUANTILES, VARIATION

NO_PROOF = "only a proof can confirm a maximum, and none holds for the traffic that it meets"
NO_PROOF_BESIDE_TRANSFERS = "only a proof can confirm a maximum, and a network with transfers gets none"


def path_bounds(
    visits: Visits, ports: PortBounds, basis: Basis, before_s: Floats, nearest_s: Floats, is_unbiased: Flags
) -> Answer:
    """`before_s` is the most that a flow takes up to its first port, and `nearest_s` its least latency."""
    table = visits.table
    links = visits.of_links
    steps_s = visits.at_steps(ports.delays_s) + links.delays_s[table.links]
    longest_s = before_s + table.largest(steps_s)

    def anywhere(is_so: Flags) -> Flags:
        return table.having(visits.at_steps(is_so))

    most_loss = table.largest(links.losses[table.links])
    if basis != Basis.PROOF:
        most_loss += np.where(anywhere(~links.is_unlimited), NEGLIGIBLE_LOSS, 0)
    most_loss = np.where(anywhere(ports.may_drop) | np.isinf(longest_s), 1, most_loss.clip(max=1))

    # Losses on one path of a split would shift the mean towards the others.
    has_even_loss = visits.of_flows.is_split[table.flows] & (most_loss <= NEGLIGIBLE_LOSS)
    statistics = {
        "loss": Estimate.at_most(most_loss),
        "mean_s": Estimate.at_most(np.where(has_even_loss, before_s + table.mean(steps_s), longest_s)),
        "variance_s2": widest_variance(nearest_s, longest_s),
    }
    for name, delays_s in ports.usual_delays_s.items():
        usual_s = before_s + table.largest(visits.at_steps(delays_s) + links.delays_s[table.links])
        loses_few = most_loss <= (1 - LATE_SHARE) * (1 - QUANTILES[name]) - NEGLIGIBLE_LOSS
        statistics[name] = Estimate.at_most(np.where(loses_few & is_unbiased, usual_s, np.inf))
    if basis == Basis.PROOF:
        statistics |= no_proof(len(longest_s), NO_PROOF).statistics
        statistics[VARIATION] = Estimate.at_most(longest_s - nearest_s)
    return Answer.of(basis, len(longest_s), longest_s=longest_s, statistics=statistics)


def no_proof(count: int, why: str) -> Answer:
    """Return an answer that only says why a limit on the maximum may stay open."""
    unknown = replace(Estimate.unknown(count), why_high=texts(count, why))
    return Answer.of(Basis.PROOF, count, statistics={"max_s": unknown})


def widest_variance(nearest_s: Floats, longest_s: Floats) -> Estimate:
    """The variance is largest with half of the packets at either end."""
    return Estimate.at_most(((longest_s - nearest_s) / 2) ** 2)
