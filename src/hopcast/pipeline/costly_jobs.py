"""Downloads, measurements and OMNeT++ runs, as a command: FUNCTION ARGUMENTS_AS_JSON LOG."""

import json
import sys
from pathlib import Path
from typing import Any

from hopcast.base.logs import logged
from hopcast.config.downloads import Data
from hopcast.config.installations import Omnet
from hopcast.datasets.downloads.public_files import BNNET_SOURCES, SIM2HW, ZipSource

# Each function imports what it needs, since the others' modules are slow to load.


def download(name: str, data: dict[str, Any]) -> None:
    from hopcast.datasets.downloads.download import download, download_zip

    source = {SIM2HW.name: SIM2HW, **BNNET_SOURCES}[name]
    if isinstance(source, ZipSource):
        download_zip(source, Path(source.folder), Data(**data))
    else:
        download(source, source.folder, Data(**data))


def reduce_raw_hvnet(network: str, path: str, data: dict[str, Any]) -> None:
    from hopcast.datasets.raw_hvnet.fetch import fetch_and_reduce

    fetch_and_reduce(network, Data(**data), Path(path))


def measure(name: str, repeat: int, seed: int, duration_s: float, path: str) -> None:
    from hopcast.datasets.testbed_runs import measure_once

    measure_once(name, repeat, seed, duration_s, path)


def run_omnet(folder: str, path: str, omnet: dict[str, Any]) -> None:
    from hopcast.simulate.omnet.execute import update_histograms
    from hopcast.simulate.omnet.omnet_runs import check_installation

    check_installation(Omnet(**omnet))
    update_histograms(Omnet(**omnet), Path(folder), Path(path))


if __name__ == "__main__":
    _, function, arguments, log = sys.argv
    with logged(log):
        globals()[function](**json.loads(arguments))
