"""The files that a command reads. No output may replace one of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from hopcast.api.checks import check_quantity, checked_rate_unit, checked_slo
from hopcast.api.outputs import Outputs
from hopcast.base import units
from hopcast.base.csv_input import check_size
from hopcast.base.errors import HopcastError
from hopcast.base.own_code import source_files
from hopcast.formats.equipment_file import equipment_path
from hopcast.formats.flow_files import Supplied
from hopcast.formats.readers import Case, read_cases
from hopcast.trained.shipped_models import model_path

MAX_SIMULATED_FLOWS = 50_000


@dataclass(frozen=True)
class NetworkSource:
    """The files that describe a network, and the options that say how to read them."""

    path: Path
    flows: Path | None = None
    gamma: Path | None = None
    link_rate_bps: float | None = None
    packet_size_bits: float | None = None
    slo: Sequence[str] = ()
    """Limits such as p99=50ms."""
    rate_unit: str | None = None
    undirected: bool | None = None

    @property
    def files(self) -> list[Path | None]:
        return [self.path, self.flows, self.gamma]

    def read(self, outputs: Outputs, most_flows: int = MAX_SIMULATED_FLOWS) -> Iterator[Case]:
        """Yield its networks, and protect the files that only reading shows, such as their traces."""
        check_quantity("link_rate_bps", self.link_rate_bps, units.rate_bps, "1bps", "10Tbps")
        check_quantity("packet_size_bits", self.packet_size_bits, units.size_bits, "1bit", "100MB")
        if self.undirected not in (None, True, False):
            raise HopcastError(f"undirected is True, False or None, not {self.undirected!r}")
        supplied = Supplied(
            self.packet_size_bits, checked_slo(self.slo), checked_rate_unit(self.rate_unit), self.undirected
        )
        if self.path.is_dir():
            outputs.protect(_sample_files(self.path))
        for case in read_cases(self.path, self.link_rate_bps, self.gamma, self.flows, supplied):
            if len(case.network.flows) > most_flows and not self.path.is_dir():
                raise HopcastError(
                    f"{self.path} has over {most_flows:,} flows, which only hopcast plan takes"
                )
            outputs.protect(self.files_behind(case))
            yield case

    def files_behind(self, case: Case) -> list[Path]:
        return [*case.files, *case.traces, *model_files(case.model, folder=self.path.parent)]


def with_contents(path: Path) -> list[Path]:
    """Return a file, or all that lies in a folder."""
    return list(path.iterdir()) if path.is_dir() else [path]


def _sample_files(folder: Path) -> Iterator[Path]:
    from hopcast.formats.bnnet.samples import find_archives

    archives = find_archives(folder)
    yield from archives
    for parent in {archive.parent for archive in archives}:
        for name in ("graphs", "routings", "links_bw"):
            yield from (parent / name).rglob("*")


def probe_files(probes: Sequence[str]) -> list[Path]:
    if not probes:
        return []
    from hopcast.formats.measurements.probe_files import ProbeFile  # it loads every tool's reader

    return [path for text in probes for path in with_contents(ProbeFile.typed(text).path)]


def equipment_files(equipment: str | None) -> list[Path]:
    return [equipment_path(equipment)] if equipment else []


def model_files(model: str | None, plugin: Path | None = None, folder: Path = Path()) -> list[Path]:
    """Return the model's file, and its plugin with the modules that it imports."""
    files = [model_path(model.strip(), folder)] if model else []
    if plugin:
        check_size(plugin)
        files += source_files(plugin)
    return files
