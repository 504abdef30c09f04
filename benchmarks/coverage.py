"""How often the intervals of model `simulation` hold the truth, and how often its verdicts are right.

    python benchmarks/coverage.py [--seeds 50] [--only M/D/1]

The truth is exact for M/D/1, M/M/1/K and priority queues. For bursty traffic it is one run of 10^9 packets,
and beside TCP, bursts or traces it is many runs of 2 * 10^8 packets in all.
Each seed is asked without an SLO, for its intervals; and with a limit 10% under and 30% over the truth
on each statistic in turn. These questions share their runs, but each stops where `hopcast predict` would.
An interval without an upper end counts as one that does not hold.
"""

import argparse
import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from multiprocessing import Pool
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from exact_queues import PACKET_BITS, RATE_BPS, Truth, md1, mm1k, one_link, priorities
from tcp_cases import Case

from hopcast.answers.forecast_table import lower, shown_columns, upper
from hopcast.answers.judge import judge
from hopcast.answers.slos import Slos
from hopcast.formats.readers import read_cases
from hopcast.network.flow import Flow
from hopcast.network.link import Queue
from hopcast.network.model import Network
from hopcast.network.traffic import Autocorrelated, Bursts, OnOff
from hopcast.predict.simulation.runs import Runs
from hopcast.predict.simulation.sample_answer import all_names, sample_answer
from hopcast.predict.simulation.stopping import can_settle_more, lacks_episodes
from hopcast.simulate.engine.run import WarmUp, run
from hopcast.simulate.engine.work import MAX_DURATION_S
from hopcast.tables.statistics import QUANTILES, slo_name

LOADS = (0.5, 0.8, 0.9, 0.95, 0.98)
# Each loses about 0.2% of its packets at that load.
PLACES = (8, 21, 37, 64, 120)
UNDER = 0.9
OVER = 1.3
LONG_RUN_PACKETS = 1e9
LONG_RUN_SEED = 2**32 - 1
CYCLIC_PACKETS = 2e8
CAMERA = Path(__file__).parent.parent / "examples" / "camera" / "network.yaml"
Scenario = tuple[Network, list[Truth]]


def long_run(network: Network, packets: float = LONG_RUN_PACKETS, least_parts: int = 2) -> Scenario:
    """The first flow's truth."""
    duration_s = packets / sum(flow.packets_per_s for flow in network.flows)
    parts = int(duration_s // MAX_DURATION_S) + least_parts
    first, *others = (
        run(network, duration_s / parts, LONG_RUN_SEED - k, warm_up=WarmUp(100)) for k in range(parts)
    )
    histograms = first.histograms
    for other in others:
        histograms.add(other.histograms)
    loss = sum(each.dropped[0] for each in (first, *others)) / sum(each.sent[0] for each in (first, *others))

    def quantile_s(level: float) -> float:
        return histograms.quantiles_s(np.full((len(network.flows), 1), level))[0, 0]

    row = histograms.statistics().iloc[0]
    return network, [Truth(row["mean_s"], quantile_s, loss, row["variance_s2"])]


def two_cameras() -> Network:
    """The example's, whose key frames now and then meet. Its door comes first."""
    network = next(read_cases(CAMERA)).network.overridden(buffer_packets=1000)
    video, door = (replace(flow, slo=()) for flow in network.flows)
    return replace(network, name="two cameras", flows=(door, video, replace(video, name="second")))


def scenarios() -> Iterator[tuple[str, Callable[[], Scenario]]]:
    for load, places in zip(LOADS, PLACES, strict=True):
        yield "M/D/1", partial(md1, load)
        yield "M/M/1/K", partial(mm1k, load, places)
        yield "priorities", partial(priorities, load)
    bursts = [Flow(name, ("a", "b"), 0.2 * RATE_BPS, PACKET_BITS, OnOff(0.05, 0.1)) for name in "xyz"]
    yield "on-off", partial(long_run, one_link("on-off at 0.6", bursts, Queue(buffer_packets=120)))
    correlated = Flow("f", ("a", "b"), 0.7 * RATE_BPS, PACKET_BITS, Autocorrelated(0.99))
    yield "autocorrelated", partial(long_run, one_link("autocorrelated at 0.7", [correlated]))
    cyclic = partial(long_run, packets=CYCLIC_PACKETS, least_parts=50)
    yield "tcp", partial(cyclic, Case("cubic", 2, 20, 50, 2, 0).network())
    yield "tcp", partial(cyclic, Case("reno", 4, 20, 30, 1, 0).network())
    probe = Flow("probe", ("a", "b"), 0.05 * RATE_BPS, PACKET_BITS)
    regular = [Flow(name, ("a", "b"), 0.15 * RATE_BPS, PACKET_BITS, Bursts(0.05, 0.15)) for name in "xyz"]
    yield "bursts", partial(cyclic, one_link("three free bursts", [probe, *regular]))
    yield "traces", partial(cyclic, two_cameras())


def true_values(truth: Truth) -> dict[str, tuple[float, float | None]]:
    """Each statistic, and the least limit on it that holds. That counts the lost packets as late."""
    values: dict[str, tuple[float, float | None]] = {"mean_s": (truth.mean_s, truth.mean_s)}
    if truth.variance_s2:
        values["variance_s2"] = (truth.variance_s2, truth.variance_s2)
    for name in ("p99_s", "p99_9_s"):
        level = QUANTILES[name] / (1 - truth.loss)
        values[name] = truth.quantile_s(QUANTILES[name]), truth.quantile_s(level) if level < 1 else None
    return values | ({"loss": (truth.loss, truth.loss)} if truth.loss else {})


def one_seed(
    network: Network, truths: list[dict[str, tuple[float, float | None]]], seed: int
) -> list[dict[str, Any]]:
    questions: dict[tuple[int, str, float] | None, Network] = {None: network}
    for index, values in enumerate(truths):
        for name, (_, least) in values.items():
            for factor in (UNDER, OVER) if least else ():
                limit = least * (factor**2 if name == "variance_s2" else factor)
                flows = list(network.flows)
                flows[index] = replace(flows[index], slo=tuple(({"loss": 1.0} | {name: limit}).items()))
                questions[index, name, factor] = replace(network, flows=tuple(flows))
    runs = Runs(network, np.ones(len(network.flows), bool), seed)
    meets = {}
    tables = {}
    for intervals in runs.rounds():
        answer = sample_answer(runs, intervals, all_names(runs))
        table = shown_columns(answer)
        for key, asked in list(questions.items()):
            slos = Slos.of(asked.flows)
            tables[key] = table
            if key:
                meets[key] = judge(slos, [answer]).meets[key[0]]
            if not (can_settle_more(runs, intervals, slos) or lacks_episodes(runs, intervals, bool(key))):
                del questions[key]
        if not questions:
            break

    def holds(key: tuple[int, str, float] | None, index: int, name: str) -> bool | None:
        if key not in tables:
            return None
        row = tables[key].iloc[index]
        return row[lower(name)] <= truths[index][name][0] <= row[upper(name)] < np.inf

    return [
        {
            "network": network.name,
            "flow": network.flows[index].name,
            "statistic": slo_name(name),
            "holds": holds(None, index, name),
            "holds with an SLO": holds((index, name, OVER), index, name),
            "meets 10% under": meets.get((index, name, UNDER)),
            "meets 30% over": meets.get((index, name, OVER)),
        }
        for index, values in enumerate(truths)
        for name in values
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=50)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", help="some families of queues")
    options = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = "1"  # the seeds take the cores
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    frames = []
    for family, build in scenarios():
        if family in (options.only or [family]):
            network, truths = build()
            with Pool() as pool:
                parts = pool.map(partial(one_seed, network, list(map(true_values, truths))), seeds, 1)
            frames.append(pd.DataFrame([row for part in parts for row in part]).assign(family=family))
            print(percentages(frames[-1], ["network", "flow", "statistic"]), flush=True)
    rows = pd.concat(frames)
    print(f"\nIn percent, over {options.seeds} seeds of each network:")
    print(percentages(rows, ["family", "statistic"]))
    print(percentages(rows, ["statistic"]))


def percentages(rows: pd.DataFrame, keys: list[str]) -> str:
    shares = rows[["holds", "holds with an SLO", "meets 10% under", "meets 30% over"]].astype(float)
    return (
        (100 * shares.groupby([rows[key] for key in keys], sort=False).mean()).round(1).to_string(na_rep="-")
    )


if __name__ == "__main__":
    main()
