"""The best R² that the noise of the labels allows in study `mhnet-budget`, from two runs of some networks.

A perfect model differs from one run by that run's noise. Two runs differ by twice that variance.
"""

from pathlib import Path

import yaml

from hopcast.base.error_measures import r_squared
from hopcast.config.load import load_config
from hopcast.config.simulate import BuiltinSimulation
from hopcast.datasets.bnnet_generator import generate_network
from hopcast.simulate.builtin import simulate_networks
from hopcast.tables.statistics import MHNET_TARGETS

CONFIG = Path(__file__).parent.parent / "config" / "extended.yaml"
NETWORKS = 20


def main() -> None:
    config = load_config(yaml.safe_load(CONFIG.read_text()), [CONFIG])
    (study,) = (study for study in config.studies if study.name == "mhnet-budget")
    for name, part in study.dataset.parts.items():
        networks = [generate_network(part, name, number) for number in range(NETWORKS)]
        first, second = (
            simulate_networks(networks, BuiltinSimulation(duration_s=part.duration_s, seed=seed)).statistics
            for seed in (0, 1)
        )
        print(f"{name}, {NETWORKS} networks of {part.duration_s:,.0f} s")
        for target in MHNET_TARGETS:
            print(f"  {target}: {(1 + r_squared(first[target], second[target])) / 2:.4f}")


if __name__ == "__main__":
    main()
