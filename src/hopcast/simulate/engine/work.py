"""What a run costs in packet-hops, and the limits on that."""

from hopcast.base.errors import HopcastError
from hopcast.network.framing import SEGMENTS_PER_ACKNOWLEDGEMENT
from hopcast.network.model import Network
from hopcast.network.tcp_load import payload_bits
from hopcast.network.traffic import OnOff

MAX_DURATION_S = 1e6
MAX_PACKET_HOPS = 1e11
MAX_PERIODS = 1e9


def _transfer_hops_per_s(network: Network) -> float:
    work = 0.0
    for index, flow in network.transfer_flows.items():
        assert flow.transfers
        answered_bits = SEGMENTS_PER_ACKNOWLEDGEMENT * payload_bits(network, index)
        answers_per_s = network.transfers_per_s(index) * flow.transfers.distribution.mean_parts(answered_bits)
        work += (flow.packets_per_s + answers_per_s) * network.transfer_routes.spreads[index].shares.sum()
    return work


def hops_per_s_without_transfers(network: Network) -> float:
    """Return the packet-hops of the other flows' own packets. A multicast counts once on a shared link."""
    routed = zip(network.flows, network.own_routes, strict=True)
    return sum(flow.shaped_packets_per_s * len(route) for flow, route in routed if not flow.transfers)


def packet_hops(network: Network, duration_s: float) -> float:
    """The expected amount of work, with TCP's acknowledgements."""
    answered = sum(flow.packets_per_s * flow.hops for flow in network.flows if flow.is_tcp)
    sent = hops_per_s_without_transfers(network)
    return duration_s * (sent + answered / SEGMENTS_PER_ACKNOWLEDGEMENT + _transfer_hops_per_s(network))


def check_limits(network: Network, duration_s: float) -> None:
    if duration_s > MAX_DURATION_S:
        raise HopcastError(f"the duration is limited to {MAX_DURATION_S:,.0f} s")
    if (work := packet_hops(network, duration_s)) > MAX_PACKET_HOPS:
        raise HopcastError(
            f"{network.name}: {duration_s:g} s are {work:.1e} packet-hops, and the limit is "
            f"{MAX_PACKET_HOPS:.0e}. Simulate at most {duration_s * MAX_PACKET_HOPS / work:.2g} s."
        )
    for flow, route in zip(network.flows, network.routes, strict=True):
        if flow.largest_bits * max(network.links[link].busy_s_per_bit for link in route) > MAX_DURATION_S / 2:
            raise HopcastError(f"{network.name}: one packet of flow {flow.name} would take days to send")
        # The source steps through every period up to its next packet, which may lie beyond the run.
        span_s = duration_s + 1 / flow.packets_per_s
        if (
            isinstance(flow.traffic, OnOff)
            and span_s / (flow.traffic.on_s + flow.traffic.off_s) > MAX_PERIODS
        ):
            raise HopcastError(
                f"{network.name}: flow {flow.name} has over {MAX_PERIODS:.0e} on-off periods, the limit"
            )
