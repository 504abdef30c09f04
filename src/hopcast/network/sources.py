"""Any of the things that a command takes as NETWORK."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from hopcast.errors import HopcastError
from hopcast.network.bnnet.samples import read_samples
from hopcast.network.file.build import build_network
from hopcast.network.file.document import read_document
from hopcast.network.gamma import read_gamma, with_gamma
from hopcast.network.hvnet import hvnet_network, is_hvnet
from hopcast.network.model import Network


@dataclass(frozen=True)
class Case:
    network: Network
    duration_s: float | None = None
    """How long its source simulated it, if it says."""
    is_hvnet: bool = False


def read_cases(path: Path, link_rate_bps: float | None = None, gamma: Path | None = None) -> Iterator[Case]:
    """A network file or HVNet JSON gives one network; a BNNetSimulator folder gives one for each sample."""
    if not path.exists():
        raise HopcastError(f"{path} does not exist")
    if path.is_dir():
        cases: Iterator[Case] = (Case(sample.network, sample.duration_s) for sample in read_samples(path))
    else:
        document = read_document(path)
        network = hvnet_network(document) if is_hvnet(document) else build_network(document, link_rate_bps)
        cases = iter([Case(network, is_hvnet=is_hvnet(document))])
    fits = read_gamma(gamma) if gamma else None
    for case in cases:
        yield case if fits is None else replace(case, network=with_gamma(case.network, fits))
