"""Whether a flow of packets or of transfers keeps time with others."""

from hopcast.network.flow import Flow
from hopcast.network.traffic import Clocked


def transfer_schedule(flow: Flow) -> tuple[str | None, float, float] | None:
    """Return the clock, the period and the offset of transfers whose times are fixed against others'."""
    transfers = flow.transfers
    if not (transfers and transfers.period_s) or (transfers.offset_s is None and not flow.clock):
        return None
    return flow.clock, transfers.period_s, transfers.offset_s or 0.0


def free_period_s(flow: Flow) -> float | None:
    """Return the period of a flow that fires at any phase against all others."""
    if flow.transfers:
        return None if transfer_schedule(flow) else flow.transfers.period_s
    return flow.cycle_s if flow.runs_free and isinstance(flow.traffic, Clocked) else None


def is_on_shared_clock(flow: Flow) -> bool:
    """Return whether its sender's copy of the clock that all offsets and gates share times it."""
    return not flow.clock and (flow.offset_s is not None or transfer_schedule(flow) is not None)
