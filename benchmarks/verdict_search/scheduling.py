"""Asking `schedule` for a schedule and for its repair, and checking the files that it writes.

The deadlines come from the draft's own bounds, so a schedule is known to exist. Most of the draft's gates,
offsets, classes and idle slopes are then taken away. Some tasks are harder, and may have no schedule: they
have shorter deadlines, or further ones, or say which classes get gates and shapers.
"""

import math
import shlex
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

import pandas as pd

from hopcast import api
from hopcast.formats.readers import read_cases
from hopcast.network.flow import Flow
from hopcast.network.model import Network
from hopcast.network.traffic import Trace
from verdict_search import chance, files
from verdict_search.asking import CONFIRMING
from verdict_search.drafts import Draft, exactly

TIME_LIMIT_S = 5.0
# A stream's limits are so many times its bounds.
SLACKS = (1, 1, 1.3, 3)
# In this share of the networks they are then cut, so that there may be no schedule.
CUT_SHARE = 0.25
# In this share, the periodic flows that the draft gives no bound get a deadline of some periods.
FURTHER_SHARE = 0.5
PERIODS = (0.5, 1, 4)
# A task has one of these sets of options.
OPTIONS: tuple[dict[str, str], ...] = (
    *[{}] * 4,
    {"gate": "0"},
    {"gate": "0", "shape": "1"},
    {"gate": "none", "shape": "0"},
)
ROUNDING_S = 1e-13


@dataclass(frozen=True)
class Scheduled:
    """What became of one call."""

    is_repair: bool
    is_known: bool
    """Whether a schedule is known that proves every limit."""
    asked: int
    """The flows with a limit."""
    proved: int
    faults: list[str]


def _known_limits(draft: Draft, rng: Random, factor: float, folder: Path) -> files.Slos:
    """With a factor of 1, the draft proves them."""
    table = api.bound(files.write(draft, {}, folder / f"{draft.name}.yaml"))
    slos = {}
    for flow in draft.flows:
        rows = table[table["flow"].str.partition(">")[0] == flow.entry_name]
        bound_s = rows["bound_s"].fillna(math.inf).max()
        if bound_s == math.inf or rows["may_lose"].notna().any():
            continue
        slack = factor * rng.choice(SLACKS)
        slos[flow.name] = {"max": exactly(slack * bound_s + 1e-9)}
        if rng.random() < 0.3:
            slos[flow.name]["variation"] = exactly(slack * (rows["bound_s"] - rows["least_s"]).max() + 1e-9)
    return slos


def _further_limits(draft: Draft, rng: Random) -> files.Slos:
    periodic = [flow for flow in draft.flows if flow.model == "period"]
    return {flow.name: {"max": exactly(rng.choice(PERIODS) * flow.gap_s)} for flow in periodic}


def _stripped(draft: Draft, rng: Random) -> Draft:
    task = deepcopy(draft)
    kept_share = rng.choice([0, 0, 0.2])
    keeps_classes = rng.random() < 0.4
    for link in task.links:
        if link.scheduling.get("scheduler") != "sp" or rng.random() < kept_share:
            continue
        link.slope_shares = {}
        for keys in link.port_keys.values():
            del keys["gates"]
            keys.pop("idle_slopes", None)
        if rng.random() < 0.7 and not isinstance(link.keys.get("buffer"), list):
            link.scheduling = {}
    for flow in task.flows:
        if "clock" not in flow.timing and flow.model == "period" and rng.random() >= kept_share:
            flow.timing = {}
        if not keeps_classes and rng.random() >= kept_share:
            flow.keys.pop("class", None)
    return task


def _as_sent(flow: Flow) -> tuple[object, ...]:
    """What no schedule may change."""
    traffic = replace(flow.traffic, offset_s=None) if flow.offset_s is not None else flow.traffic
    return flow.path[0], flow.path[-1], flow.rate_bps, flow.sizes, traffic, flow.shaper, flow.slo


def _key(flow: Flow) -> tuple[str, str]:
    """Its stream and its receiver. Its name changes if a failure leaves it a multicast's only receiver."""
    return flow.multicast or flow.name, flow.path[-1]


def _has_changed(given: Flow, written: Flow) -> bool:
    """A capture's sizes follow the framing of its path's slowest link, so a new path may change those."""
    if isinstance(given.traffic, Trace) and isinstance(written.traffic, Trace) and given.path != written.path:
        if given.traffic.recording.gaps_s.tolist() != written.traffic.recording.gaps_s.tolist():
            return True
        sizes = {
            name: getattr(given, name) for name in ("traffic", "rate_bps", "packet_size_bits", "size_mix")
        }
        written = replace(written, **sizes)
    return _as_sent(given) != _as_sent(written)


def _unkept_limits(given: Network, written: Network) -> Iterator[str]:
    """Yield where a device's limits are broken, or the network itself has changed."""
    before = {link.key: link for link in given.links}
    for link in written.links:
        own = before[link.key]
        if len(link.gates) > (own.max_gate_entries or math.inf):
            yield f"{link.name} has {len(link.gates)} gate entries, over its {own.max_gate_entries}"
        if len(link.queues) > own.max_queues:
            yield f"{link.name} has {len(link.queues)} queues, over its {own.max_queues}"
        free = {name: getattr(own, name) for name in ("scheduler", "queues", "gates", "idle_slopes_bps")}
        if replace(link, **free) != own:
            yield f"{link.name} has changed"
    sent = {_key(flow): flow for flow in given.flows}
    yield from (f"{flow.name} has changed" for flow in written.flows if _has_changed(sent[_key(flow)], flow))
    if set(written.nodes) - set(given.nodes) or written.clock_error_s != given.clock_error_s:
        yield "a node or the clock error has changed"


def _unkept_choices(task: Draft, given: Network, written: Network) -> Iterator[str]:
    """Yield what the task states, and its schedule does not keep."""
    with_schedulers = {frozenset(link.nodes) for link in task.links if link.scheduling}
    for own, link in zip(given.links, written.links, strict=True):
        if own.gates and link.gates != own.gates:
            yield f"{link.name} has other gates than stated"
        if any(
            slope and link.idle_slopes_bps[queue] != slope for queue, slope in enumerate(own.idle_slopes_bps)
        ):
            yield f"{link.name} has other idle slopes than stated"
        if frozenset(own.key[:2]) in with_schedulers and link.scheduler != own.scheduler:
            yield f"{link.name} has another scheduler than stated"
    with_classes = {flow.entry_name for flow in task.flows if "class" in flow.keys}
    for own, flow in zip(given.flows, written.flows, strict=True):
        if not own.is_routed and flow.path != own.path:
            yield f"{flow.name} has another path than stated"
        if own.offset_s not in (None, flow.offset_s):
            yield f"{flow.name} has another offset than stated"
        if (own.multicast or own.name) in with_classes and flow.traffic_class != own.traffic_class:
            yield f"{flow.name} has another class than stated"


def _unkept_in_repair(given: Network, written: Network, table: pd.DataFrame, failed: str) -> Iterator[str]:
    def place(flow: Flow) -> tuple[object, ...]:
        return flow.path, flow.traffic_class, flow.offset_s

    if any(set(link.key[:2]) == set(failed.split("-")) for link in written.links):
        yield f"the failed link {failed} is still there"
    before = {_key(flow): place(flow) for flow in given.flows}
    moved = set(table["flow"][table["moved"]])
    for flow in written.flows:
        if (place(flow) != before[_key(flow)]) != (flow.name in moved):
            yield f"the table is wrong about whether {flow.name} has moved"


def _broken_proofs(written: Network, proved: set[str], seed: int) -> Iterator[str]:
    if not proved:
        return
    seen = chance.extremes(chance.with_random_hashes(written, seed), seed)
    for index, flow in enumerate(written.flows):
        limits = dict(flow.slo) if flow.name in proved else {}
        for name, found_s in (("max_s", seen.longest_s[index]), ("variation_s", seen.variation_s[index])):
            if found_s > limits.get(name, math.inf) + ROUNDING_S:
                yield f"{flow.name} is 'guaranteed', but has a {name} of {found_s:.12g}"
        if limits and (seen.dropped[index] or not seen.longest_s[index]):
            yield f"{flow.name} is 'guaranteed', but its packets do not all arrive"


def _false_setbacks(table: pd.DataFrame, proved: set[str], is_known: bool) -> Iterator[str]:
    judged = set(table["flow"][table["verdict"].notna()])
    for setback in table.attrs["setbacks"]:
        # Flows without a deadline may overload a link although all deadlines hold.
        has_deadlines = not judged.isdisjoint(setback["streams"])
        if setback["is_impossible"] and has_deadlines and (is_known or proved.issuperset(setback["streams"])):
            yield f"a schedule exists for {', '.join(setback['streams'])}, against: {setback['reason']}"


def _network_in(path: Path) -> Network:
    (case,) = read_cases(path)
    return case.network


class ScheduleTrial:
    def __init__(self, draft: Draft, scratch: Path, output: Path) -> None:
        self.draft = draft
        self.scratch = scratch
        self.output = output
        self.rng = Random(f"schedule {draft.name}")
        self.asked = [str(scratch / f"{draft.name}.yaml")]
        """The file and the options of the latest command."""

    def save(self, remarks: list[str]) -> None:
        """Keep the latest command's input, with that command and what is wrong as comments at its top."""
        given, *options = self.asked
        path = self.output / f"{self.draft.name}.{'repair' if '--fail' in options else 'schedule'}.yaml"
        lines = [shlex.join(["hopcast", "schedule", str(path), *options]), *remarks]
        files.write(self.draft, {}, path)  # for its traces
        path.write_text("".join(f"# {line}\n" for line in lines) + Path(given).read_text())

    def _ask(
        self, path: Path, task: Draft, is_known: bool, options: dict[str, str]
    ) -> tuple[Scheduled, Path]:
        self.asked = [str(path), *(word for name, value in options.items() for word in (f"--{name}", value))]
        failed = options.get("fail")
        output = path.with_suffix(".out.yaml")
        table = api.schedule(path, time_limit_s=TIME_LIMIT_S, output=output, **options)
        given = _network_in(path)
        written = _network_in(output)
        proved = set(table["flow"][table["verdict"].isin(CONFIRMING)])
        faults = [
            *_unkept_limits(given, written),
            *(
                _unkept_in_repair(given, written, table, failed)
                if failed
                else _unkept_choices(task, given, written)
            ),
            *_broken_proofs(written, proved, self.rng.randrange(2**32)),
            *_false_setbacks(table, proved, is_known),
        ]
        if faults:
            self.save(faults)
        asked = sum(bool(flow.slo) for flow in written.flows)
        return Scheduled(bool(failed), is_known, asked, len(proved), faults), output

    def run(self) -> Iterator[Scheduled]:
        """Yield nothing if no flow of the draft gets a limit."""
        rng = self.rng
        factor = rng.uniform(0.2, 0.9) if rng.random() < CUT_SHARE else 1
        slos = _known_limits(self.draft, rng, factor, self.scratch)
        if rng.random() < FURTHER_SHARE:
            slos = _further_limits(self.draft, rng) | slos
        if not slos:
            return
        path = self.scratch / f"{self.draft.name}.yaml"
        options = rng.choice(OPTIONS)
        is_known = not options and bool(
            api.bound(files.write(self.draft, slos, path))["verdict"].dropna().isin(CONFIRMING).all()
        )
        task = _stripped(self.draft, rng)
        scheduled, output = self._ask(files.write(task, slos, path), task, is_known, options)
        yield scheduled
        written = _network_in(output)
        link = rng.choice(written.used_links)
        if any(link.key not in flow.link_keys for flow in written.flows):  # some flow is left
            yield self._ask(output, task, False, {"fail": f"{link.source}-{link.target}"})[0]
