"""`hopcast schedule` on tsnkit's 128 instances, in `tsnkit/` of the mirror, and against tsnkit's own methods.

In the three studies each link also has best-effort frames of 1500 B, for which the schedule must leave 1% of
it. A schedule counts if the command proves every deadline and variation of the file that it writes, and the
simulator confirms them with those frames at the link's full rate.

With `--tsnkit PYTHON`, a Python that can import tsnkit, both tools schedule the 32 smallest instances as they
are. Each time starts with reading the files, and leaves out the start-up.
"""

import argparse
import json
import subprocess
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np
from public_data import mirrored
from scheduled_runs import Content, ScheduledRun, best_effort, read, room_text, scheduled

from hopcast import api
from hopcast.base.garbage import collect_garbage_rarely
from hopcast.formats.readers import read_cases
from hopcast.formats.writers.content import standing_alone
from hopcast.schedule.placement.obstacles import obstacles
from hopcast.schedule.placement.place import Task, place
from hopcast.schedule.ports import with_all_queues
from hopcast.schedule.request import Request

DRIVER = Path(__file__).with_name("tsnkit_driver.py")
# Those that need no solver's licence. The last five use z3.
FREE_METHODS = ("dt", "ls", "ls_tb", "ls_pl", "smt_wa", "smt_fr", "smt_pr", "at", "i_omt")
STUDIES = ("published", "tight", "short-lists")
MOST_SMALL_SWITCHES = 18
SLACK_S = 10e-6
GATE_ENTRIES = 63
BEST_EFFORT_SHARE = 0.01


def study_content(path: Path, study: str) -> Content:
    """Return an instance as a network file with best-effort traffic."""
    (case,) = read_cases(path)
    network = case.network
    assert case.document
    content = standing_alone(case.document, network.name)
    if study == "short-lists":
        content["defaults"]["link"]["max_gate_entries"] = GATE_ENTRIES
    if study == "tight":
        for entry, flow, route, delay_s in zip(
            content["flows"], network.flows, network.routes, network.stated_delays_s(), strict=True
        ):
            idle_s = delay_s + sum(flow.largest_bits / network.links[index].rate_bps for index in route)
            entry["slo"]["max"] = f"{min(dict(flow.slo)['max_s'], idle_s + SLACK_S) * 1e9:.0f} ns"
    content["flows"] += [
        best_effort(link.source, link.target, BEST_EFFORT_SHARE * link.rate_bps) for link in network.links
    ]
    return content


def run_study(study: str, paths: dict[str, Path], gate: int | None) -> None:
    times_s = []
    passed: list[ScheduledRun] = []
    for name, path in paths.items():
        run = scheduled(study_content(path, study), gate)
        times_s.append(run.cpu_s)
        if not run.is_proved:
            print(f"  {name}: not proved, after {run.cpu_s:.1f} CPU s")
        elif not (run.fits_devices and run.is_confirmed()):
            print(f"  {name}: PROVED, BUT A LIST IS TOO LONG OR THE SIMULATOR DISAGREES")
        else:
            passed.append(run)
    entries = [run.longest_list for run in passed] or [0]
    print(f"{study}: {len(passed)} of {len(paths)} proved and confirmed")
    print(f"  CPU s: {sum(times_s):.1f} in all, median {np.median(times_s):.2f}, most {max(times_s):.1f}")
    print(f"  longest gate list: median {np.median(entries):.0f}, most {max(entries)}")
    print(f"  {room_text(passed)}")


def _is_placed(path: Path) -> bool:
    network = read(path)
    names = frozenset(flow.name for flow in network.flows)
    return not place(Task(with_all_queues(network, Request(network)), names)).unplaced


def side_by_side(paths: list[Path], python: str, methods: list[str], limit_s: float) -> None:
    ways: dict[str, Callable[[Path], bool]] = {
        "hopcast, reading and placing alone": _is_placed,
        "hopcast schedule --gate 0": lambda path: api.schedule(path, gate=0).attrs["is_proved"],
        "hopcast schedule": lambda path: api.schedule(path).attrs["is_proved"],
    }
    for title, succeeds in ways.items():
        succeeds(paths[0])  # the start-up
        started_s = time.process_time()
        count = sum(map(succeeds, paths))
        print(f"{title}: {count} of {len(paths)}, {time.process_time() - started_s:.2f} CPU s")
    for method in methods:
        output = subprocess.check_output([python, DRIVER, method, str(limit_s), *paths], text=True)
        rows = [json.loads(line) for line in output.splitlines()]
        counts = Counter(row["outcome"] for row in rows)
        outcomes = ", ".join(f"{count} {outcome}" for outcome, count in counts.items())
        solving_s, whole_s = (sum(row[key] for row in rows) for key in ("solving_s", "whole_s"))
        print(f"tsnkit's {method}: {outcomes}; {solving_s:.2f} CPU s, or {whole_s:.2f} with gate lists")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", nargs="*", choices=STUDIES, default=STUDIES)
    parser.add_argument("--small", action="store_true", help="the studies take only the 32 smallest")
    parser.add_argument("--no-gate", action="store_true", help="the studies run without --gate 0")
    parser.add_argument("--tsnkit", metavar="PYTHON")
    parser.add_argument("--methods", nargs="*", choices=FREE_METHODS, default=FREE_METHODS)
    parser.add_argument("--limit", type=float, default=5, help="CPU seconds for tsnkit on one instance")
    options = parser.parse_args()
    collect_garbage_rarely()  # as the command does
    paths = {path.name.removesuffix("_task.csv"): path for path in mirrored("tsnkit").rglob("*_task.csv")}
    networks = {name: read(paths[name]) for name in sorted(paths, key=int)}
    possible = {name: paths[name] for name, network in networks.items() if not obstacles(network)}
    print(f"No schedule can exist for {len(paths) - len(possible)} of {len(paths)} instances.")
    # Each switch has one end station.
    small = {name: paths[name] for name in possible if len(networks[name].nodes) <= 2 * MOST_SMALL_SWITCHES}
    for study in options.studies:
        run_study(study, small if options.small else possible, None if options.no_gate else 0)
    if options.tsnkit:
        side_by_side(list(small.values()), options.tsnkit, options.methods, options.limit)


if __name__ == "__main__":
    main()
