"""The public data that the benchmarks use, from the mirror in HOPCAST_MIRROR."""

import sys
from pathlib import Path

from hopcast.config.downloads import Data
from hopcast.datasets.sim2hw_files import read_network
from hopcast.formats.gamma_fits import read_gamma, with_gamma
from hopcast.network.model import Network


def mirrored(path: str) -> Path:
    mirror = Data().mirror_folder
    if mirror is None or not (mirror / path).exists():
        sys.exit(f"set HOPCAST_MIRROR to a folder that holds {path} (docs/benchmarks.md)")
    return mirror / path


def hvnet(name: str) -> Network:
    fits = read_gamma(mirrored("sim2hw/hvnet-flow-gamma-params/gamma-params.json"))
    return with_gamma(read_network(mirrored("sim2hw"), name), fits)
