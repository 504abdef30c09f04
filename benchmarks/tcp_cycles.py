"""Whether the intervals hold beside bulk TCP whose sawtooth is too costly to be simulated many times.

    python benchmarks/tcp_cycles.py [--networks 12] [--first-seed 0] [--cycle-work 1.5e6 4e6]

Each network is one bottleneck, with a light flow and one to five TCP flows whose round trips differ. The
truth is five long runs. `predict` is held to it after its first round, whose runs count the fewest cycles.
A sure end is false if it lies on the side that confirms a limit, beyond the truth's own 99% interval.
"""

import argparse
import math
from random import Random

import numpy as np
import pandas as pd
from scipy.stats import t as student

from hopcast.network.flow import Flow
from hopcast.network.link import Link, Queue
from hopcast.network.model import Network, Node
from hopcast.network.traffic import Tcp
from hopcast.predict.simulation.runs import FIRST_WORK_TO_JUDGE, Runs
from hopcast.predict.simulation.sample_answer import sample_answer
from hopcast.simulate.engine.run import WarmUp, run
from hopcast.simulate.engine.work import packet_hops
from hopcast.simulate.timescales import Timescales

TRUTH_RUNS = 5
WARM_UP_CYCLES = 20
COUNTED_CYCLES = 30
SEGMENT_BITS = 8 * 1448
ACCESS_BPS = 1e10
LEAST_BUFFER_SEGMENTS = 8


def bottleneck(rate_bps: float, delay_s: float, buffer_s: float, senders: list[tuple[float, Tcp]]) -> Network:
    """Each sender has the delay of its own link to the bottleneck, and its TCP."""
    cables = [("a", "b", rate_bps, delay_s, Queue(buffer_bits=buffer_s * rate_bps))]
    flows = [Flow("probe", ("a", "b"), rate_bps / 200, 4000)]
    for number, (access_s, traffic) in enumerate(senders):
        cables.append((f"h{number}", "a", ACCESS_BPS, access_s, Queue()))
        flows.append(Flow(f"t{number}", (f"h{number}", "a", "b"), 0, SEGMENT_BITS, traffic))
    links = tuple(
        Link(*ends, rate, delay, queues=(queue,))
        for a, b, rate, delay, queue in cables
        for ends in ((a, b), (b, a))
    )
    nodes = tuple(map(Node, dict.fromkeys(link.source for link in links)))
    return Network("bottleneck", nodes, links, tuple(flows))


def cycle_s(network: Network) -> float:
    return max(sawtooth.cycle_s for sawtooth in Timescales.of(network).sawteeth.values())


def drawn(seed: int, least_work: float, most_work: float) -> Network:
    """Return one whose longest cycle has so many packet-hops."""
    rng = Random(seed)
    while True:
        rate_bps = 1e6 * rng.choice([10, 20, 50, 100, 200, 300, 500, 700, 1000])
        delay_s = 1e-3 * rng.choice([5, 10, 20, 40, 80])
        buffer_s = 2 * delay_s * rng.choice([0.1, 0.25, 0.5, 1, 2, 4])
        senders = [
            (delay_s * rng.choice([0, 0, 0.5, 2]), Tcp(rng.choice(["cubic", "cubic", "cubic", "reno"])))
            for _ in range(rng.choice([1, 1, 2, 2, 3, 5]))
        ]
        if buffer_s * rate_bps >= LEAST_BUFFER_SEGMENTS * SEGMENT_BITS:
            network = bottleneck(rate_bps, delay_s, buffer_s, senders)
            if least_work < packet_hops(network, cycle_s(network)) < most_work:
                return network


def long_runs(network: Network) -> pd.DataFrame:
    """Return each run's mean latency of the probe, and the goodput of each TCP flow."""
    one_s = cycle_s(network)
    rows = []
    for number in range(TRUTH_RUNS):
        outcome = run(network, COUNTED_CYCLES * one_s, 2**31 + number, warm_up=WarmUp(WARM_UP_CYCLES * one_s))
        mean_s = outcome.histograms.statistics()["mean_s"][0]
        rows.append([mean_s, *outcome.goodput_bits[1:] / (COUNTED_CYCLES * one_s)])
    return pd.DataFrame(rows)


def compared(network: Network, seeds: range) -> list[dict[str, object]]:
    truths = long_runs(network)
    errors = student.ppf(0.99, TRUTH_RUNS - 1) * truths.std() / math.sqrt(TRUTH_RUNS)
    rows: list[dict[str, object]] = []
    for seed in seeds:
        runs = Runs(network, np.ones(len(network.flows), bool), seed, first_work=FIRST_WORK_TO_JUDGE)
        answer = sample_answer(runs, next(runs.rounds()), ["mean_s", "goodput_bps"])
        for flow, truth in enumerate(truths.mean()):
            estimate = answer.estimate("goodput_bps" if flow else "mean_s")
            if flow:
                is_false = estimate.sure.low[flow] > truth + errors[flow]
            else:
                is_false = estimate.sure.high[flow] < truth - errors[flow]
            rows.append(
                {
                    "statistic": "goodput" if flow else "the probe's mean",
                    "answers": 1,
                    "settled": runs.plan.settled[flow],
                    "90% interval holds": estimate.likely.low[flow] <= truth <= estimate.likely.high[flow],
                    "false sure end": is_false,
                }
            )
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--networks", type=int, default=12)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--seeds", type=int, default=2, help="of predict, for each network")
    parser.add_argument("--cycle-work", type=float, nargs=2, default=(1.5e6, 4e6), help="in packet-hops")
    options = parser.parse_args()
    rows = []
    for seed in range(options.first_seed, options.first_seed + options.networks):
        own = compared(drawn(seed, *options.cycle_work), range(options.seeds))
        print(f"network {seed}: {sum(bool(row['false sure end']) for row in own)} false", flush=True)
        rows += own
    print(pd.DataFrame(rows).groupby("statistic").sum().to_string())


if __name__ == "__main__":
    main()
