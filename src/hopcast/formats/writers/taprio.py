"""A schedule as commands of Linux's `tc`: a shell file for each node.

Most interfaces serve their last queue first, and some their queue 0, so a file has each port's commands for
both orders. No name of the user's stands in a command: a file's and a variable's name keep only its letters
and digits, and the rest is comment.
"""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, count, pairwise

from hopcast.base.errors import some
from hopcast.formats.tsn_files.converted import rate_text
from hopcast.formats.writers.clock_time import clock_time
from hopcast.formats.writers.yaml_text import comment
from hopcast.network.gates import USUAL_QUEUES, GateEntry, cycle_ps
from hopcast.network.link import Link
from hopcast.network.model import Network
from hopcast.network.schedulers.strict_priority import StrictPriority

LINUX_PRIORITIES = 16
# The kernel refuses an entry in which so short a frame cannot be sent, and a longer cycle than this.
SHORTEST_ENTRY_BITS = 8 * 60
LONGEST_CYCLE_NS = 2**31 - 1
# The `tc` of iproute2 6.1 has no room for more entries in its message. It complains, but sends it anyway.
MOST_TC_ENTRIES = 31
_MOST_CREDIT_BYTES = 2**31 - 1
_LONGEST_NAME = 60
# Only taprio gives strict priority in software too, so a port without gates gets one entry of this length.
_OPEN_CYCLE_S = 1e-3
_PS_PER_NS = 1000
# Linux's length of a frame lacks the preamble and the checksum, which must fit into its window too.
_OVERHEAD_BYTES = 12
_SHELL_FUNCTIONS = """\
in_software() { case $TAPRIO_MODE in *clockid*) return 0 ;; *) return 1 ;; esac; }
# Intel's igb and igc serve queue 0 first, and so does taprio in software before Linux 6.3.
# All others are taken to serve their last queue first. QUEUE_0_FIRST=1 or 0 overrides that.
serves_queue_0_first() {
  if [ -n "${QUEUE_0_FIRST:-}" ]; then [ "$QUEUE_0_FIRST" = 1 ]; return; fi
  case $(readlink "/sys/class/net/$1/device/driver") in */igb | */igc) return 0 ;; esac
  in_software && case $(uname -r) in [345].* | 6.[012].*) return 0 ;; *) return 1 ;; esac
}"""


def harmless_names(names: Iterable[str]) -> dict[str, str]:
    """Return a name of letters, digits and underscores for each. No two differ by case alone."""
    harmless = {}
    taken = set()
    for name in names:
        unaccented = "".join(c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
        stem = re.sub(r"[^A-Za-z0-9]", "_", unaccented)[:_LONGEST_NAME]
        numbered = (f"{stem}_{number}" if number > 1 else stem for number in count(1))
        harmless[name] = next(each for each in numbered if each.lower() not in taken)
        taken.add(harmless[name].lower())
    return harmless


def script_names(network: Network) -> dict[str, str]:
    """By node, the name of its file."""
    return {node: f"{name}.sh" for node, name in harmless_names(node.name for node in network.nodes).items()}


def _indented(lines: Iterable[str]) -> Iterator[str]:
    return (f"  {line}" for line in lines)


@dataclass(frozen=True)
class _Port:
    link: Link
    variable: str
    """The one in which the user names its interface."""
    frame_bits: Mapping[int, float]
    """By queue, its largest frame with the gap after it."""
    credits_bits: Mapping[int, float]
    top_priority: int
    """Linux's priority of class 0."""

    @property
    def classes(self) -> int:
        return len(self.link.queues)

    @property
    def gates(self) -> Sequence[GateEntry]:
        return self.link.gates or [GateEntry(_OPEN_CYCLE_S, tuple(range(self.classes)))]

    @property
    def durations_ns(self) -> list[int]:
        ends_ps = accumulate((entry.duration_ps for entry in self.gates), initial=0)
        return [end - start for start, end in pairwise(round(end_ps / _PS_PER_NS) for end_ps in ends_ps)]

    @property
    def obstacle(self) -> str | None:
        """Why Linux cannot do what is proved."""
        shortest_ns = math.floor(1e9 * SHORTEST_ENTRY_BITS / self.link.rate_bps)
        if self.top_priority >= LINUX_PRIORITIES:
            return f"Linux has at most {LINUX_PRIORITIES} classes"
        if any(entry.duration_ps % _PS_PER_NS for entry in self.gates):
            return "Linux takes only whole nanoseconds"
        if self.link.gates and min(self.durations_ns) < shortest_ns:
            return "Linux takes no gate entry that is too short to send 60 B"
        if cycle_ps(self.gates) > LONGEST_CYCLE_NS * _PS_PER_NS:
            return "Linux takes no cycle of over 2.1 s"
        return None

    @property
    def _device(self) -> str:
        return f'dev "${self.variable}"'

    def commands(self) -> Iterator[str]:
        yield f"tc qdisc del {self._device} root 2>/dev/null || true"
        yield f'if serves_queue_0_first "${self.variable}"; then'
        yield from _indented(self._qdiscs(range(self.classes)))
        yield "else"
        yield from _indented(self._qdiscs(range(self.classes)[::-1]))
        yield "fi"

    def _qdiscs(self, traffic_classes: Sequence[int]) -> Iterator[str]:
        """`traffic_classes` has Linux's number for each class, which is also that of its queue."""
        if not any(self.link.idle_slopes_bps):
            yield from self._taprio(traffic_classes)
            return
        yield "set_gates() {"
        yield from _indented(self._taprio(traffic_classes))
        yield "}"
        yield "set_gates"
        for queue, reserved_bps in enumerate(self.link.idle_slopes_bps):
            if reserved_bps:
                yield comment(f"Class {queue} reserves {rate_text(reserved_bps)} of the whole cycle.")
                yield f"tc qdisc replace {self._device} parent 100:{traffic_classes[queue] + 1:x} cbs \\"
                yield f'  {self._shaper(queue)} offload "$CBS_OFFLOAD"'
        yield "if in_software; then set_gates; fi  # adding a shaper stops the gates' timer"

    def _taprio(self, traffic_classes: Sequence[int]) -> Iterator[str]:
        queues = (self.top_priority - priority for priority in range(LINUX_PRIORITIES))
        by_priority = (traffic_classes[queue if 0 <= queue < self.classes else -1] for queue in queues)
        yield f"tc qdisc replace {self._device} parent root handle 100: stab overhead {_OVERHEAD_BYTES} \\"
        yield f"  taprio num_tc {self.classes} map {' '.join(map(str, by_priority))} \\"
        yield f"  queues {' '.join(f'1@{queue}' for queue in range(self.classes))} \\"
        yield "  base-time 0 \\"
        for entry, duration_ns in zip(self.gates, self.durations_ns, strict=True):
            mask = sum(1 << traffic_classes[queue] for queue in entry.open_queues)
            yield f"  sched-entry S {mask:02x} {duration_ns} \\"
        yield "  $TAPRIO_MODE"

    def _shaper(self, queue: int) -> str:
        """Slopes are in kbit/s, credits in bytes. The proof has no limit on credit, so none may bind."""
        rate_bps = self.link.rate_bps
        slope_bps = self.link.real_idle_slope_bps(queue)
        idle_kbps = math.ceil(round(slope_bps / 1000, 6))
        # Traffic that the file does not list may have full frames.
        full_bits = self.link.frame_bits(self.link.frames.full_packet) + self.link.gap_bits
        highest_bits = max(self.credits_bits.get(queue, 0.0), full_bits * slope_bps / rate_bps)
        lowest_bits = self.frame_bits.get(queue, full_bits) * (slope_bps / rate_bps - 1)
        return (
            f"idleslope {idle_kbps} sendslope {idle_kbps - math.ceil(rate_bps / 1000)} "
            f"hicredit {math.ceil(min(highest_bits / 8, _MOST_CREDIT_BYTES))} "
            f"locredit {math.floor(lowest_bits / 8)}"
        )


class Scripts:
    """The shell files of one network. `status` says what is proved of it.

    `credits_bits` has, by link and queue, the highest credit that a shaper can reach.
    """

    def __init__(
        self, network: Network, credits_bits: Mapping[int, Mapping[int, float]], status: str, is_proved: bool
    ) -> None:
        self._network = network
        self._status = status
        self._is_proved = is_proved
        classes = max(USUAL_QUEUES, *(len(link.queues) for link in network.links))
        self._top_priority = classes - 1
        frame_bits: dict[int, dict[int, float]] = defaultdict(dict)
        self._sent = defaultdict(list)
        for flow, route in zip(network.flows, network.routes, strict=True):
            self._sent[flow.path[0]].append(flow)
            for index in route:
                link = network.links[index]
                known_bits = frame_bits[index].get(flow.traffic_class, 0.0)
                frame_bits[index][flow.traffic_class] = max(
                    known_bits, link.largest_frame_bits(flow) + link.gap_bits
                )
        variables = harmless_names(node.name for node in network.nodes)
        self._ports: dict[str, list[_Port]] = defaultdict(list)
        self._other_links: dict[str, list[Link]] = defaultdict(list)
        for index, link in enumerate(network.links):
            if link.scheduler == StrictPriority.name:
                variable = f"DEV_TO_{variables[link.target]}"
                self._ports[link.source].append(
                    _Port(link, variable, frame_bits[index], credits_bits.get(index, {}), self._top_priority)
                )
            else:
                self._other_links[link.source].append(link)

    @property
    def notes(self) -> list[str]:
        ports = [port for own in self._ports.values() for port in own]
        notes = [] if self._is_proved else ["The tc files refuse to run, since the schedule is not proved."]
        by_obstacle = defaultdict(list)
        for port in ports:
            if port.obstacle:
                by_obstacle[port.obstacle].append(port.link.name)
        notes += [
            f"Warning: the tc files for {some(names)} refuse to run: {why}."
            for why, names in by_obstacle.items()
        ]
        if too_long := [port.link.name for port in ports if len(port.gates) > MOST_TC_ENTRIES]:
            notes.append(
                f"Warning: the gate lists of {some(too_long)} have over {MOST_TC_ENTRIES} entries, "
                "which tc 6.1 cuts short. max_gate_entries limits them."
            )
        return notes

    def text(self, node: str) -> str:
        ports = self._ports[node]
        lines = ["#!/bin/sh", comment(f"Node {node} of {self._network.name}. {self._status}")]
        lines += map(comment, self._remarks(node))
        refusals = [] if self._is_proved else ["the schedule is not proved"]
        refusals += dict.fromkeys(port.obstacle for port in ports if port.obstacle)
        commands = list(self._commands(ports))
        if refusals:
            lines += [f"echo 'Not for deployment: {'; '.join(refusals)}.' >&2", "exit 1"]
            commands = [
                line if line.lstrip().startswith("#") or not line else comment(line) for line in commands
            ]
        return "\n".join([*lines, *commands, ""])

    def _remarks(self, node: str) -> Iterator[str]:
        if not self._ports[node]:
            yield "It has no port to set up."
        for link in self._other_links[node]:
            yield f"Port {link.name} keeps its scheduler, {link.scheduler}."
        if self._sent[node]:
            yield "It sends these flows. A priority is SO_PRIORITY and PCP. Offsets count from 0 of TAI."
        for flow in {flow.multicast or flow.name: flow for flow in self._sent[node]}.values():
            timing = ""
            if flow.offset_s is not None and not flow.clock:
                timing = f", offset {clock_time(flow.offset_s)}, every {clock_time(flow.cycle_s)}"
            priority = self._top_priority - flow.traffic_class
            yield f"  {flow.multicast or flow.name}: priority {priority}{timing}"

    def _commands(self, ports: Sequence[_Port]) -> Iterator[str]:
        if not ports:
            return
        yield "set -eu"
        yield comment(f"Name its interfaces when you run this, as in: {ports[0].variable}=eth0 sh FILE")
        for port in ports:
            yield f': "${{{port.variable}:?set it to the name of that interface}}"  {comment(port.link.name)}'
        if any(len(port.gates) > MOST_TC_ENTRIES for port in ports):
            yield f': "${{LONG_LISTS:?set it to 1 if your tc takes over {MOST_TC_ENTRIES} gate entries}}"'
        yield comment("For hardware offload, set TAPRIO_MODE='flags 0x2' and CBS_OFFLOAD=1.")
        yield ': "${TAPRIO_MODE:=clockid CLOCK_TAI}" "${CBS_OFFLOAD:=0}"'
        yield from _SHELL_FUNCTIONS.splitlines()
        for port in ports:
            yield ""
            yield comment(port.link.name)
            yield from port.commands()
