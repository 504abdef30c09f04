"""What to tell the user where a what-if case leaves the gates' schedule behind."""

from hopcast.base.errors import some
from hopcast.network.model import Network
from hopcast.network.periods import is_on_shared_clock

KEPT_GATES = "The gates and offsets stay as the file states them, also for rerouted streams."
REPAIR = "hopcast schedule --fail repairs a schedule."
SCALED_PERIODS = "Scaling changes the periods but not the gates, so scheduled streams leave their windows"


def has_gated_streams(network: Network) -> bool:
    return network.has_gates and any(map(is_on_shared_clock, network.flows))


def schedule_notes(base: Network, case: Network) -> list[str]:
    """`case` is what failures or a scale make of the `base`."""
    if not has_gated_streams(base):
        return []
    before = {flow.name: flow for flow in base.flows}
    scheduled = [flow for flow in case.flows if is_on_shared_clock(flow)]
    notes = []
    if moved := [flow.name for flow in scheduled if flow.link_keys != before[flow.name].link_keys]:
        notes.append(f"{some(moved)}: rerouted. {KEPT_GATES} {REPAIR}")
    if scaled := [flow.name for flow in scheduled if flow.rate_bps != before[flow.name].rate_bps]:
        notes.append(f"{SCALED_PERIODS}: {some(scaled)}.")
    return notes
