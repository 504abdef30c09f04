"""Each port's windows and frames over a cycle, as shares of its length, ready to be drawn."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hopcast.base.units import PS_PER_S, format_rate, format_time
from hopcast.bounds.worst_case.latencies import WorstCase
from hopcast.bounds.worst_case.timed.queue_frames import FrameTimes
from hopcast.network.flow import Flow
from hopcast.network.gates import cycle_ps, never_closes, windows
from hopcast.network.link import Link
from hopcast.network.model import Network

# Beyond this many, a row's frames are merged and have no names.
MOST_NAMED_FRAMES = 100
# A merged frame is at least this share of the cycle long, which is about a pixel.
_GRAIN = 1e-3
_MOST_TICKS = 10
# The bounds allow this much for the order of simultaneous frames, which is not worth drawing.
_TIES_PS = 2000


class Span(NamedTuple):
    start: float
    length: float
    title: str = ""


class _Frame(NamedTuple):
    start_ps: int
    end_ps: int
    arrival_ps: int
    stream: str


@dataclass(frozen=True)
class Row:
    label: str
    windows: list[Span]
    frames: list[Span]
    waits: list[Span]


@dataclass(frozen=True)
class Timeline:
    port: str
    caption: str
    rows: list[Row]
    ticks: list[tuple[float, str]]


def timelines(network: Network, found: WorstCase, ports: Sequence[int]) -> Iterator[Timeline]:
    """Yield those of these links that have gates, or frames at fixed times."""
    crossing: dict[int, list[tuple[int, int]]] = defaultdict(list)
    for flow, (route, own) in enumerate(zip(network.routes, network.own_routes, strict=True)):
        for hop in range(len(route) - len(own), len(route)):
            crossing[route[hop]].append((flow, hop))
    for index in ports:
        link = network.links[index]
        timed = [(flow, times) for flow, hop in crossing[index] if (times := found.frames(flow, hop))]
        if not (timed or link.gates):
            continue
        length_ps = cycle_ps(link.gates) or math.lcm(*(network.flows[flow].cycle_ps for flow, _ in timed))
        queues = {flow: link.queue_of(network.flows[flow].traffic_class) or 0 for flow, _ in crossing[index]}
        frames: dict[int, set[_Frame]] = {queue: set() for queue in queues.values()}
        for flow, times in timed:
            frames[queues[flow]].update(_in_one_cycle(network.flows[flow], times, length_ps))
        rows = [_row(link, queue, sorted(frames[queue]), length_ps) for queue in sorted(frames)]
        gates = f"{len(link.gates):,} gate entries" if link.gates else "no gates"
        yield Timeline(link.name, f"{gates}, cycle {_time(length_ps)}", rows, _ticks(length_ps))


def _in_one_cycle(flow: Flow, times: FrameTimes, length_ps: int) -> Iterator[_Frame]:
    """A frame without a bound is left out."""
    each_ps = np.array([times.first_start_ps, times.last_end_ps, times.first_arrival_ps])
    each_ps = each_ps[:, np.isfinite(each_ps).all(axis=0)].astype(np.int64)
    for start_ps, end_ps, arrival_ps in (each_ps - each_ps[0] // length_ps * length_ps).T.tolist():
        yield _Frame(start_ps, end_ps, arrival_ps, flow.multicast or flow.name)


def _time(time_ps: float) -> str:
    return format_time(time_ps / PS_PER_S)


def _ticks(length_ps: int) -> list[tuple[float, str]]:
    steps_ps = (first * 10**power for power in range(20) for first in (1, 2, 5))
    step_ps = next(step_ps for step_ps in steps_ps if length_ps <= _MOST_TICKS * step_ps)
    return [(at_ps / length_ps, _time(at_ps) if at_ps else "0") for at_ps in range(0, length_ps + 1, step_ps)]


def _wrapped(start_ps: int, end_ps: int, length_ps: int, name: str = "") -> Iterator[Span]:
    """What lasts beyond the cycle's end goes on at its start."""
    title = name and f"{name}: {_time(end_ps - start_ps)} from {_time(start_ps % length_ps)}"
    first_ps = start_ps % length_ps
    last_ps = first_ps + min(end_ps - start_ps, length_ps)
    for from_ps, to_ps in ((first_ps, min(last_ps, length_ps)), (0, last_ps - length_ps)):
        if to_ps - from_ps > _TIES_PS:
            yield Span(from_ps / length_ps, (to_ps - from_ps) / length_ps, title)


def _merged(spans: list[Span]) -> list[Span]:
    merged: list[Span] = []
    for span in sorted(spans):
        if merged and span.start <= merged[-1].start + max(merged[-1].length, _GRAIN):
            first = merged.pop()
            span = Span(first.start, max(first.length, span.start + span.length - first.start))
        merged.append(Span(span.start, span.length))
    return merged


def _row(link: Link, queue: int, frames: Sequence[_Frame], length_ps: int) -> Row:
    opened = [Span(0.0, 1.0)]
    if not never_closes(link.gates, queue):
        opened = [span for window in windows(link.gates, queue) for span in _wrapped(*window, length_ps)]
    sent = [span for each in frames for span in _wrapped(each.start_ps, each.end_ps, length_ps, each.stream)]
    waits = [span for each in frames for span in _wrapped(each.arrival_ps, each.start_ps, length_ps)]
    label = f"class {queue}" if link.scheduling.has_classes else "all classes"
    if link.real_idle_slope_bps(queue):
        label += f", {format_rate(link.idle_slopes_bps[queue])}"
    return Row(label, opened, sent if len(sent) <= MOST_NAMED_FRAMES else _merged(sent), _merged(waits))
