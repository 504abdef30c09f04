"""The built-in engine against BNNetSimulator's own results, each sample for its own simulated time.

A flow counts for a scheduler if every port on its path has that one. gnnet-2020 clips each packet's delay
at 20 s, so flows whose p90 is clipped are left out. Its training samples, on which the schedulers' variants
were chosen, are not used. Arguments name the data sets to compare; all, unless given.
"""

import sys
from concurrent.futures import ProcessPoolExecutor

import pandas as pd
from public_data import mirrored

from hopcast.config.simulate import BuiltinSimulation
from hopcast.formats.bnnet.samples import Sample, read_samples
from hopcast.simulate.builtin import simulate_network

FOLDERS = {"gnnet-2020": "data/sample_data/validation", "gnnet-2021": "data/sample_data", "gnnet-2022": ""}
CLIPPED_S = 19.99


def compared(sample: Sample) -> pd.DataFrame:
    network = sample.network
    theirs = sample.statistics()
    ours = simulate_network(network, BuiltinSimulation(duration_s=sample.duration_s)).statistics
    schedulers = [{network.links[link].scheduler for link in route} for route in network.routes]
    return pd.DataFrame(
        {
            "scheduler": [min(names) if len(names) == 1 else "several" for names in schedulers],
            "their_p90_s": theirs["p90_s"],
            "delay": 100 * (ours["mean_s"] / theirs["mean_s"] - 1).abs(),
            "variance": 100 * (ours["variance_s2"] / theirs["variance_s2"] - 1).abs(),
            "loss": 100 * (ours["loss"] - theirs["loss"]).abs(),
        }
    )


def main(names: list[str]) -> None:
    for name in names:
        with ProcessPoolExecutor(2) as pool:
            samples = list(pool.map(compared, read_samples(mirrored(f"{name}/{FOLDERS[name]}"))))
        every = pd.concat(samples)
        flows = every[~(every["their_p90_s"] >= CLIPPED_S)] if name == "gnnet-2020" else every
        groups = pd.concat([flows, flows.assign(scheduler="all")]).groupby("scheduler")
        table = groups.agg(
            flows=("loss", "size"),
            median_delay_percent=("delay", "median"),
            median_variance_percent=("variance", "median"),
            loss_mae_points=("loss", "mean"),
        )
        print(f"\n{name}: {len(samples)} samples, {len(every) - len(flows)} clipped flows left out")
        print(table.round(3).to_string(), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or list(FOLDERS))
