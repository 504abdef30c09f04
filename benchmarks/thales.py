"""`hopcast schedule` on Thales's challenge, and its repair after each single link failure.

The challenge asks for gates on its highest class, whose latency may vary by a fifth of the period, and for
credit-based shapers on the five classes below. Its paths and classes are kept. Every figure is the judge's on
the written file, and the CPU times include reading and writing it.
"""

import argparse
import tempfile
import time
from pathlib import Path
from typing import Any

import pandas as pd
import yaml
from public_data import mirrored
from thales_streams import STREAMS, read_streams

from hopcast import api
from hopcast.bounds.bounds_table import GUARANTEED
from hopcast.network.flow import Flow
from hopcast.network.model import Network
from hopcast.network.what_if import link_failures

GATED = 0
SHAPED = range(1, 6)
VARIATION_IN_PERIODS = 0.2
SIMULATED_S = 2.0
# The limit counts wall time, so it is kept from ending the search on a busy machine.
TIME_LIMIT_S = 600


def flow_entry(flow: Flow, runs_free: bool) -> dict[str, Any]:
    period_ns = round(1e9 / flow.packets_per_s)
    slo = {"max": f"{round(1e9 * dict(flow.slo)['max_s'])} ns"} if flow.slo else {}
    if flow.traffic_class == GATED:
        slo["variation"] = f"{round(VARIATION_IN_PERIODS * period_ns)} ns"
    entry = {
        "name": flow.name,
        "path": list(flow.path),
        "period": f"{period_ns} ns",
        "packet_size": [{"size": f"{bits // 8} B", "share": f"{share:.0%}"} for bits, share in flow.sizes],
        "class": flow.traffic_class,
    }
    if slo:
        entry["slo"] = slo
    if runs_free and flow.traffic_class != GATED:
        entry["clock"] = flow.name
    return entry


def write_network(network: Network, path: Path, runs_free: bool = False) -> Path:
    """If the streams without gates run free, each has a clock of its own, so that no offset can help it."""
    content = {
        "defaults": {"link": {"rate": "1 Gbit/s", "framing": "ethernet"}},
        "links": [
            {"nodes": [each.source, each.target]} for each in network.links if each.source < each.target
        ],
        "flows": [flow_entry(flow, runs_free) for flow in network.flows],
    }
    path.write_text(yaml.safe_dump(content, sort_keys=False, default_flow_style=None), encoding="utf-8")
    return path


def scheduled(path: Path, **options: Any) -> tuple[pd.DataFrame, str]:
    start = time.process_time()
    table = api.schedule(path, time_limit_s=TIME_LIMIT_S, **options)
    cpu_s = time.process_time() - start
    proved = (table["verdict"] == GUARANTEED).sum()
    return table, f"{proved} of {table['verdict'].count()} deadlines proved in {cpu_s:.1f} CPU s"


def by_class(table: pd.DataFrame) -> str:
    counts = table["class"].value_counts().sort_index()
    return ", ".join(f"{count} of class {number}" for number, count in counts.items()) or "none"


def check_in_simulator(path: Path, table: pd.DataFrame) -> None:
    simulated = api.simulate(path, duration_s=SIMULATED_S).set_index("flow")
    proved = table.set_index("flow").query(f"verdict == '{GUARANTEED}'")
    longest_s = simulated["max_s"].reindex(proved.index)
    variation_s = longest_s - simulated["min_s"].reindex(proved.index)
    print(
        f"simulated for {SIMULATED_S:g} s: {(longest_s > proved['bound_s']).sum()} above their bound, "
        f"{(variation_s > proved['max_variation_s']).sum()} above their limit on the variation, "
        f"{(simulated['loss'] > 0).sum()} with a loss; the longest latency is a median "
        f"{(longest_s / proved['bound_s']).median():.2f} of the bound"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-failures", action="store_true")
    arguments = parser.parse_args()
    network = read_streams(mirrored(STREAMS))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        free = write_network(network, folder / "free.yaml", runs_free=True)
        table, summary = scheduled(free, gate=GATED, shape=SHAPED)
        print(f"without offsets for the shaped classes: {summary}")
        print(f"  not proved: {by_class(table[table['verdict'].notna() & (table['verdict'] != GUARANTEED)])}")

        output = folder / "scheduled.yaml"
        given = write_network(network, folder / "thales.yaml")
        table, summary = scheduled(given, gate=GATED, shape=SHAPED, output=output)
        print(f"with offsets where they are needed: {summary}")
        timed = table[table["offset_s"].notna() & (table["class"] != GATED)]
        print(f"  shaped streams with an offset: {by_class(timed)}")
        check_in_simulator(output, table)

        for failure in [] if arguments.no_failures else link_failures(network):
            table, summary = scheduled(output, fail=failure.name)
            cut_off = table[table["path"].isna()]
            crossing = sum(not failure.links.isdisjoint(route) for route in network.routes)
            print(
                f"{failure.name:>8}, with {crossing} streams: {summary}; {len(cut_off)} streams cut off, "
                f"{cut_off['deadline_s'].count()} of them with a deadline; {table['moved'].sum()} moved"
            )


if __name__ == "__main__":
    main()
