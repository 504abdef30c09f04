"""Whether `hopcast schedule` keeps its promises on random networks, and how often it finds a schedule.

Each network is scheduled, scheduled again, and repaired after a link's failure. Then its deadlines are cut to
the bounds that were proved. That gives a tight case which is known to have a schedule.
"""

import argparse
import copy
import random
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
import yaml
from stream_networks import Content, random_network

from hopcast import api
from hopcast.bounds.bounds_table import GUARANTEED, NOT_PROVED
from hopcast.formats.readers import read_cases
from hopcast.network.model import Network
from hopcast.network.what_if import link_failures
from hopcast.schedule.streams import slope_bps, stream_of

# The limit counts wall time, so it is kept from ending the search on a busy machine.
TIME_LIMIT_S = 600
# A tight deadline is so many times a bound that was proved.
TIGHT = 1.05


def written(content: Content, path: Path) -> Path:
    path.write_text(yaml.safe_dump(content, sort_keys=False, default_flow_style=None), encoding="utf-8")
    return path


def network_in(path: Path) -> Network:
    (case,) = read_cases(path)
    return case.network


def unproved(table: pd.DataFrame) -> set[str]:
    return set(table["flow"][table["verdict"] == NOT_PROVED])


def lost_statements(content: Content, given: Network, scheduled: Network) -> Iterator[str]:
    entries = {entry["name"]: entry for entry in content["flows"]}
    for before, after in zip(given.flows, scheduled.flows, strict=True):
        entry = entries[stream_of(before)]
        for key, name in {"class": "traffic_class", "offset": "offset_s", "paths": "path"}.items():
            if key in entry and getattr(before, name) != getattr(after, name):
                yield f"{before.name} has lost its stated {key}"
    with_scheduler = [tuple(entry["nodes"]) for entry in content["links"] if "scheduler" in entry]
    for old, new in zip(given.links, scheduled.links, strict=True):
        if old.gates and old.gates != new.gates:
            yield f"{old.name} has lost its stated gates"
        if any(slope and slope != slope_bps(new, queue) for queue, slope in enumerate(old.idle_slopes_bps)):
            yield f"{old.name} has lost a stated idle slope"
        if (old.source, old.target) in with_scheduler and old.scheduler != new.scheduler:
            yield f"{old.name} has lost its stated scheduler"


def past_limits(given: Network, scheduled: Network) -> Iterator[str]:
    if scheduled.clock_error_s != given.clock_error_s:
        yield "the clock error has changed"
    devices = {link.name: link for link in given.links}
    for flow, route in zip(scheduled.flows, scheduled.routes, strict=True):
        for link in (scheduled.links[index] for index in route):
            device = devices[link.name]
            if link.scheduler == "sp" and flow.traffic_class >= device.max_queues:
                yield f"{link.name} has no queue for {flow.name}"
            if device.max_gate_entries and len(link.gates) > device.max_gate_entries:
                yield f"{link.name} has too many gate entries"


def wrong_setbacks(table: pd.DataFrame) -> Iterator[str]:
    late = unproved(table)
    proved = set(table["flow"][table["verdict"] == GUARANTEED])
    setbacks = table.attrs["setbacks"]
    for name in sorted(late.difference(*(each["streams"] for each in setbacks))):
        yield f"no setback names {name}"
    for each in setbacks:
        if proved.issuperset(each["streams"]):
            yield f"a setback names only proved streams: {each['reason']}"
        if not (each["port"] or each["is_impossible"]):
            yield f"a setback names no port: {each['reason']}"


def tightened(content: Content, table: pd.DataFrame) -> Content:
    """Return the content with deadlines just above the proved bounds, and without the others."""
    content = copy.deepcopy(content)
    streams = table.groupby(table["flow"].str.partition(">")[0])
    for entry in content["flows"]:
        rows = streams.get_group(entry["name"])
        if (rows["verdict"] == GUARANTEED).all():
            entry["slo"]["max"] = f"{1e6 * TIGHT * rows['bound_s'].max():.3f} us"
        else:
            entry.pop("slo", None)
    return content


class Trial:
    """One network. It collects the broken promises, and counts what went well."""

    def __init__(self, seed: int, folder: Path) -> None:
        self._seed = seed
        self._folder = folder
        self.broken: list[str] = []
        self.counts: Counter[str] = Counter()
        self.longest_cpu_s = 0.0

    def _schedule(self, step: str, path: Path, **options: Any) -> tuple[pd.DataFrame, Path]:
        output = self._folder / f"{self._seed}-{step}.yaml"
        start = time.process_time()
        table = api.schedule(path, output=output, time_limit_s=TIME_LIMIT_S, **options)
        self.longest_cpu_s = max(self.longest_cpu_s, time.process_time() - start)
        faults = [*wrong_setbacks(table), *past_limits(network_in(path), network_in(output))]
        self.broken += [f"{step}: {fault}" for fault in dict.fromkeys(faults)]
        self.counts[f"{step}: networks"] += 1
        self.counts[f"{step}: networks with all deadlines proved"] += table.attrs["is_proved"]
        self.counts[f"{step}: deadlines"] += table["verdict"].count()
        self.counts[f"{step}: deadlines proved"] += (table["verdict"] == GUARANTEED).sum()
        return table, output

    def _repair(self, path: Path) -> None:
        network = network_in(path)
        used = {link for route in network.routes for link in route}
        failures = [each for each in link_failures(network) if "h" not in each.name and each.links & used]
        if not failures:
            return
        failure = random.Random(self._seed).choice(failures)
        routes = zip(network.flows, network.routes, strict=True)
        crossing = [flow for flow, route in routes if failure.links.intersection(route)]
        if len(crossing) == len(network.flows):  # perhaps nothing is left, which is refused
            return
        table, _ = self._schedule("repaired", path, fail=failure.name)
        moved = {name.partition(">")[0] for name in table["flow"][table["moved"]]}
        self.counts["repaired: streams on the failed link"] += len(set(map(stream_of, crossing)))
        self.counts["repaired: other streams moved"] += len(moved - set(map(stream_of, crossing)))

    def run(self) -> None:
        content = random_network(self._seed)
        given = written(content, self._folder / f"{self._seed}.yaml")
        table, scheduled = self._schedule("scheduled", given)
        self.broken += lost_statements(content, network_in(given), network_in(scheduled))
        again = api.schedule(scheduled, time_limit_s=TIME_LIMIT_S)
        if len(unproved(again)) < len(unproved(table)):
            self.counts["scheduled: networks in which a second run proves more"] += 1
        elif again.attrs["network_file"] != table.attrs["network_file"]:
            self.broken.append("a second run changes the file, and proves no more")
        self._repair(scheduled)
        tight, _ = self._schedule("tight", written(tightened(content, table), given.with_suffix(".yml")))
        ruled_out = (each["streams"] for each in tight.attrs["setbacks"] if each["is_impossible"])
        if unproved(tight) & {name for names in ruled_out for name in names}:
            self.broken.append("it rules out a schedule that exists")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--networks", type=int, default=40)
    parser.add_argument("--keep", type=Path, help="a folder for the network files")
    arguments = parser.parse_args()
    counts: Counter[str] = Counter()
    longest_cpu_s = 0.0
    with tempfile.TemporaryDirectory() as name:
        for seed in range(arguments.first_seed, arguments.first_seed + arguments.networks):
            trial = Trial(seed, arguments.keep or Path(name))
            trial.run()
            for fault in trial.broken:
                print(f"seed {seed}: {fault}")
            counts.update(trial.counts)
            counts["broken promises"] += len(trial.broken)
            longest_cpu_s = max(longest_cpu_s, trial.longest_cpu_s)
    for what, count in sorted(counts.items()):
        print(f"{what}: {count:,}")
    print(f"longest run: {longest_cpu_s:.1f} CPU s")


if __name__ == "__main__":
    main()
