"""Flows with one period that meet their SLOs only because their clocks run free.

The file says that they fire at any phase, and the verdicts follow the file. But senders that answer one
request fire together, so the user is told where that would matter. The same goes for a free clock's phase
against the gates.
"""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from hopcast.answers.answer import Basis
from hopcast.answers.judge import Verdicts
from hopcast.base.arrays import Flags
from hopcast.network.cones import Cones
from hopcast.network.model import Network
from hopcast.network.multicast import streams_of
from hopcast.network.periods import free_period_s
from hopcast.predict.assessment import Assessment, assess
from hopcast.predict.models import Model
from hopcast.predict.simulation.runs import USUAL_WORK
from hopcast.tables.statistics import LATENCIES

FIRING_TOGETHER = (
    "its verdict rests on free clocks, and it would miss if the flows with one period fired together. "
    "If they do, give them one clock"
)


AT_SOME_PHASES = (
    "its verdict is over all phases of its free clock against the gates, and some packets are above a limit. "
    "A real clock can stay at a bad phase for long, so give it an offset, or a limit on max"
)


def _rests_on_sample(verdicts: Verdicts) -> Flags:
    return verdicts.meets & np.isin(verdicts.bases, (Basis.SIMULATION, Basis.MEASURED_MODEL))


def late_at_some_phases(network: Network, assessment: Assessment) -> Flags:
    """Return the flows on free clocks that meet their SLOs, but may miss them at one phase of the gates."""
    limits_s = [own for name, own in assessment.slos.stated.items() if name in LATENCIES]
    longest_s = assessment.prediction.answer.estimate("max_s").value
    is_late = np.any([longest_s > own for own in limits_s], axis=0)
    is_free = np.array([bool(free_period_s(flow) or flow.clock) for flow in network.flows])
    return _rests_on_sample(assessment.verdicts) & is_free & is_late & Cones(network).behind_gates()


def _meeting_clocks(network: Network) -> dict[tuple[int, str], set[int]]:
    """Return the free-running flows that share a link and a period, by that link and that period.

    The ports of one shared buffer count as one link.
    """
    firsts_of_pools = {link: own[0] for own in network.shared_buffer_links for link in own}
    meeting = defaultdict(set)
    for index, (flow, route) in enumerate(zip(network.flows, network.routes, strict=True)):
        if period_s := free_period_s(flow):
            links = network.transfer_routes.spreads[index].links.tolist() if flow.transfers else route
            for link in links:
                meeting[firsts_of_pools.get(link, link), f"{period_s:.6g}"].add(index)

    def senders(indices: set[int]) -> set[str]:
        return {network.flows[index].multicast or network.flows[index].name for index in indices}

    return {key: flows for key, flows in meeting.items() if len(senders(flows)) > 1}


def miss_if_firing_together(model: Model, network: Network, verdicts: Verdicts) -> Flags:
    """Return which flows meet their SLOs, and would miss them then. A bound holds for any phase."""
    rests_on_sample = _rests_on_sample(verdicts)
    meeting = _meeting_clocks(network) if rests_on_sample.any() and not model.learnt else {}
    if not meeting:
        return np.zeros(len(network.flows), bool)
    is_asked = rests_on_sample & Cones(network).hold_any(link for link, _ in meeting)
    if not is_asked.any():
        return is_asked
    flows = list(network.flows)
    streams = streams_of(flows)
    for (_, period), indices in meeting.items():
        for index in (own for each in indices for own in streams.get(flows[each].multicast or "", [each])):
            flows[index] = replace(flows[index], clock=f"every {period} s")
    brief = model.with_most_work(USUAL_WORK)
    return is_asked & assess(brief, replace(network, flows=tuple(flows)), is_asked).verdicts.misses
