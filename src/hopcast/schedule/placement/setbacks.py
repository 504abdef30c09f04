"""Why the search left a stream without a place. None of this proves that it has none."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from hopcast.base.units import PS_PER_S, format_time
from hopcast.schedule.placement.offsets import in_the_way
from hopcast.schedule.placement.patterns import LONGEST_CYCLE_PS, MOST_FRAMES
from hopcast.schedule.placement.ports import LEAST_ENTRIES, PERIOD, PORT, STREAM, Port
from hopcast.schedule.placement.search import Search
from hopcast.schedule.placement.streams import Stream, Tree
from hopcast.schedule.request import Setback
from hopcast.schedule.streams import stream_of


def _time(time_ps: float) -> str:
    return format_time(time_ps / PS_PER_S)


def _alone(tree: Tree) -> tuple[Port | None, str]:
    """Return why a stream has no place on a tree that no other stream uses."""
    for hop in tree.hops:
        if hop.port.is_stated and hop.port.stated_gates(hop.queue).last_start(0, hop.most_frame_ps) is None:
            return hop.port, "no window of their queue is sure to let their frames pass"
    for receiver in tree.receivers:
        hop = tree.hops[receiver.hop]
        if (spread_ps := hop.most_frame_ps - hop.least_frame_ps) > receiver.variation_ps:
            return (
                hop.port,
                f"their sizes vary the time on this link by {_time(spread_ps)}, past their variation",
            )
    for hop in tree.hops:
        link = hop.port.link
        if hop.port.is_stated and not link.gates:
            return hop.port, (
                f"a window takes up to {LEAST_ENTRIES} gate entries, and its max_gate_entries is "
                f"{link.max_gate_entries}"
            )
        if hop.port.is_stated:
            return hop.port, "the gate lists that must stay make their frames wait too long or too unevenly"
    return (
        None,
        "with the clock error and their sizes, their frames exceed their period, deadline or variation",
    )


def _cause(search: Search, stream: Stream) -> tuple[Port | None, str]:
    timetable = search.timetable
    tree = timetable.tree(stream, stream.routes)
    if next(timetable.trees(stream), None) is None:
        for hop in tree.hops:
            if refusal := hop.port.refusal(stream.flows[0].traffic_class):
                return hop.port, refusal
        if port := timetable.too_long_cycle(stream, tree):
            limits = f"{MOST_FRAMES:,} frames or {_time(LONGEST_CYCLE_PS)}"
            return port, f"with their periods its pattern repeats only after more than {limits}"
        return None, "no path that was tried is fast enough"
    if search.is_out_of_time:
        return max(tree.hops, key=lambda hop: hop.port.load).port, "the time limit ended the search"
    offset_ps = search.offsets_ps.get(stream)
    fit = timetable.cheapest_fit(stream, offset_ps, np.ones(len(search.streams)))
    if fit is None:
        return _alone(tree)
    if not len(taken := in_the_way(fit)):
        timetable.add(stream, fit)
        port = next((port for port in fit.ports if not timetable.will_do(port)), None)
        timetable.remove(stream)
        if port and port.link.max_gate_entries:
            entries = port.link.max_gate_entries
            return port, f"no list of {entries} entries has their windows and room for the other traffic"
        return port, "their windows leave no opening for the other traffic's largest frame"
    port = max((timetable.ports[index] for index in taken[:, PORT].tolist()), key=lambda port: port.load)
    taken = taken[taken[:, PORT] == port.index]
    rival = search.streams[taken[0, STREAM]].flows[0]
    if offset_ps is not None:
        return port, f"at their stated offsets their frames meet those of {stream_of(rival)}"
    frame_ps = next(hop.most_frame_ps for hop in fit.tree.hops if hop.port is port)
    if np.gcd(port.slots[:, PERIOD], stream.period_ps).min() < 2 * frame_ps:
        return port, "their periods have too small a common divisor with others there, so frames would meet"
    return port, f"other streams take {port.load:.0%} of its time, and what is left does not fit their frames"


def setbacks_of(search: Search, unplaced: Iterable[Stream]) -> list[Setback]:
    names: dict[tuple[str | None, str], list[str]] = defaultdict(list)
    for stream in unplaced:
        port, reason = _cause(search, stream)
        names[port.link.name if port else None, reason] += stream.names
    return [Setback(tuple(own), port, reason, is_impossible=False) for (port, reason), own in names.items()]
