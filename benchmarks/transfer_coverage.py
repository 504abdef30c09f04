"""How often the 90% intervals of completion times and slowdowns hold the truth.

    python benchmarks/transfer_coverage.py [--seeds 40] [--only cubic] [--sizes CDF_FILE]

Each seed is one `hopcast predict` without an SLO. An interval without an upper end counts as one that does
not hold. The truth comes from long runs with a warm-up of their own, whose transfers are kept one by one.
--sizes puts a CDF file, such as that of web search, in place of the heavy-tailed sizes below.
"""

import argparse
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import yaml

from hopcast import api
from hopcast.formats.readers import read_cases
from hopcast.simulate.engine.run import WarmUp, run
from hopcast.simulate.engine.work import packet_hops
from hopcast.tables.transfer_statistics import COMPLETION, TransferStatistic

SHOWN = ("completion_p99_s", "completion_mean_s", "completion_p50_s", "slowdown_p99", "slowdown_mean")
TRUTH_RUNS = 4
TRUTH_SEED = 2**32 - 1
# Like web search: a median of about 70 kB, and nearly all bytes in transfers of 1 to 30 MB.
HEAVY_TAIL = [{"size": f"{size_kb} kB", "share": share} for size_kb, share in (
    (7, 20), (25, 20), (70, 15), (300, 12), (1500, 15), (4000, 10), (9000, 5), (20_000, 2), (30_000, 1)
)]  # fmt: skip
RARE_ELEPHANTS = [
    {"size": "2 kB", "share": 700},
    {"size": "12 kB", "share": 299},
    {"size": "3 MB", "share": 1},
]


def scenarios(heavy_tail: object) -> Iterator[tuple[str, dict]]:
    link = {"rate": "10 Gbit/s", "delay": "5 us", "buffer": "300 packets"}
    marking = link | {"ecn": "40 packets"}
    one_link = {"links": [{"nodes": ["a", "b"]}]}
    two_ends = {"from": "a", "to": "b"}
    star = {"links": [{"nodes": [host, "switch"]} for host in "abcdefghi"]}
    all_to_all = {"senders": list("abcd"), "receivers": list("abcd")}
    incast = {"senders": list("abcdefgh"), "receivers": ["i"], "period": "1 ms"}
    requests = [{"size": "4 kB", "share": 3}, {"size": "60 kB", "share": 1}]
    for name, topology, port, flow, sizes, control in (
        ("heavy tail, one link", one_link, marking, two_ends | {"load": "50%"}, heavy_tail, "dctcp"),
        ("heavy tail, one link", one_link, link, two_ends | {"load": "30%"}, heavy_tail, "cubic"),
        ("heavy tail, 4 hosts", star, marking, all_to_all | {"load": "40%"}, heavy_tail, "dctcp"),
        ("rare elephants", one_link, marking, two_ends | {"load": "60%"}, RARE_ELEPHANTS, "dctcp"),
        ("incast with time-outs", star, link | {"buffer": "60 packets"}, incast, requests, "cubic"),
    ):
        traffic = {"model": "transfers", "sizes": sizes, "congestion_control": control, "min_rto": "5 ms"}
        flows = [{"name": "t", "packet_size": "1448 B", "traffic": traffic, **flow}]
        yield f"{name}, {control}", {"defaults": {"link": port}, **topology, "flows": flows}


def truth_of(path: Path, work: float) -> dict[str, float]:
    network = next(read_cases(path)).network
    duration_s = work / TRUTH_RUNS / packet_hops(network, 1)
    batches = []
    for number in range(TRUTH_RUNS):
        run(
            network,
            duration_s,
            TRUTH_SEED - number,
            warm_up=WarmUp(duration_s / 20),
            sink=lambda ended, _: batches.append(ended),
        )
    ended = np.concatenate(batches)
    truth = {}
    for name in SHOWN:
        statistic = TransferStatistic.named(name)
        values = ended["completion_ps"] / (1e12 if statistic.measure == COMPLETION else ended["idle_ps"])
        truth[name] = values.mean() if statistic.summary == "mean" else np.quantile(values, statistic.level)
    return truth


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=40)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--only", default="", help="the scenarios whose name has this text")
    parser.add_argument("--sizes", type=Path)
    parser.add_argument("--truth-work", type=float, default=8e8, help="in packet-hops")
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    for name, content in scenarios(str(options.sizes.resolve()) if options.sizes else HEAVY_TAIL):
        if options.only not in name:
            continue
        with TemporaryDirectory() as folder:
            path = Path(folder, "network.yaml")
            path.write_text(yaml.safe_dump(content))
            truth = truth_of(path, options.truth_work)
            start = time.process_time()
            rows = pd.concat(api.predict(path, seed=seed) for seed in seeds)
        print(f"{name}: {(time.process_time() - start) / len(seeds):.1f} CPU s a seed")
        for statistic, true in truth.items():
            low, high = rows[f"lower_{statistic}"], rows[f"upper_{statistic}"]
            holds = (low <= true) & (true <= high) & (high < np.inf)
            print(
                f"  {statistic:18} holds in {holds.sum()} of {len(rows)}; the median ends are "
                f"{low.median() / true - 1:+.0%} and {high.median() / true - 1:+.0%}; "
                f"the values' mean is {rows[statistic].mean() / true - 1:+.1%} off",
                flush=True,
            )


if __name__ == "__main__":
    main()
