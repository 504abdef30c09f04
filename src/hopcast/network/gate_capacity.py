"""Whether the windows of a gated port carry its traffic. `served_shares` gives the most that they can."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from hopcast.base.units import PS_PER_S, format_time
from hopcast.network.flow import Flow
from hopcast.network.link import Link
from hopcast.network.scheduling import TOLERANCE


def frames_bits(link: Link, flow: Flow) -> tuple[float, float]:
    """Return the least and the largest frame of a flow's packets. A transfer's last segment may be short."""
    largest_bits = link.largest_frame_bits(flow)
    if flow.is_tcp:
        return largest_bits, largest_bits
    return link.frame_bits(1 if flow.transfers else min(flow.sizes)[0]), largest_bits


def with_frame_sizes(link: Link, flows: Iterable[Flow], acknowledged: Iterable[Flow] = ()) -> Link:
    """Return the link with the `frame_sizes` of these flows' packets and of those flows' acknowledgements."""
    sizes: dict[int | None, list[float]] = defaultdict(list)
    for flow in flows:
        sizes[link.queue_of(flow.traffic_class)] += frames_bits(link, flow)
    for flow in acknowledged:
        sizes[link.queue_of(flow.traffic_class)].append(link.acknowledgement_frame_bits)
    frame_sizes = tuple(
        (queue, min(sizes[queue]), max(sizes[queue])) for queue in range(len(link.queues)) if queue in sizes
    )
    return link if frame_sizes == link.frame_sizes else replace(link, frame_sizes=frame_sizes)


def surely_served_share(link: Link, offered: Sequence[float], queue: int) -> float:
    """Return the share of a gated link that a queue gets however its frames come, beside the others."""
    return link.window_shares.sure(offered, queue)


def unfit_frame(link: Link, queue: int) -> str | None:
    """Describe the frame that fits no window of its queue, if there is one. It blocks the queue for good."""
    if not link.gates or not link.window_shares.is_blocked(queue):
        return None
    place = f"queue {queue} of port {link.name} is overloaded"
    lengths_ps = link.window_shares.lengths_ps(queue)
    if not len(lengths_ps):
        return f"{place}: its gate never opens"
    frame_s = next(largest for number, _, largest in link.frame_sizes if number == queue) / link.rate_bps
    return (
        f"{place}: its largest frame takes {format_time(frame_s)} with the preamble, which is "
        f"{format_time(frame_s - lengths_ps.max() / PS_PER_S)} more than its longest window"
    )


def load_in_whole_frames(link: Link, queue: int, frames_per_s: Mapping[float, float]) -> float:
    """Return how full a queue's windows are at the least. `frames_per_s` is by the bits of a frame.

    For each size, it sets the frames that are at least so large against the places that they have. So it
    finds an overload by large frames where small ones could fill the windows' ends, and `served_shares` not.
    """
    cycle_s = link.scheduling.cycle_s(link)
    load = 0.0
    larger_per_s = 0.0
    for bits in sorted(frames_per_s, reverse=True):
        larger_per_s += frames_per_s[bits]
        places = link.window_shares.frames_per_cycle(queue, link.sending_ps(bits))
        load = max(load, larger_per_s * cycle_s / max(places, TOLERANCE))
    return load
