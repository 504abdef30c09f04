"""`hopcast calibrate`, from its options to its files."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from hopcast.api.checks import check_run, file_errors
from hopcast.api.inputs import NetworkSource, with_contents
from hopcast.api.outputs import REPORT_ENDINGS, Outputs
from hopcast.base.errors import HopcastError, some
from hopcast.base.progress import progress_bar
from hopcast.calibrate.limits import check_can_be_calibrated
from hopcast.formats.equipment_file import equipment_text, read_equipment
from hopcast.formats.measured_folder import measured_files
from hopcast.formats.measurements.probe_files import ProbeFile, Probes, read_probes
from hopcast.network.model import Network

# The engine is loaded after the input has been read, so that a mistake in it is reported at once.
if TYPE_CHECKING:
    from hopcast.calibrate.whole_fit import Calibrated


@dataclass(frozen=True)
class _Measured:
    source: NetworkSource
    probes: Sequence[ProbeFile]


def _in_folder(source: NetworkSource) -> tuple[list[_Measured], list[str]]:
    """Its networks that have measurements, and a note on the others."""
    try:
        files = measured_files(source.path)
    except ValueError as error:
        raise HopcastError(str(error)) from None
    found = [
        _Measured(replace(source, path=network), [ProbeFile(path) for path in paths])
        for network, *paths in files.values()
        if paths
    ]
    if not found:
        raise HopcastError(
            f"no network NAME.yaml in {source.path} has a NAME.csv, NAME.parquet or NAME/ beside it"
        )
    alone = [network.name for network, *paths in files.values() if not paths]
    return found, [f"These have no measurements, and are not used: {some(alone)}."] if alone else []


def _network_files(folder: Path) -> Iterator[Path]:
    """Yield them all, with or without measurements. The equipment of an earlier fit is no network."""
    for path, *_ in measured_files(folder).values():
        try:
            read_equipment(path)
        except HopcastError:
            yield path


@file_errors()
def calibrate(
    source: NetworkSource,
    probes: Sequence[str],
    seed: int,
    output: Path | None,
    report: Path | None,
    shows_progress: bool,
) -> "Calibrated":
    check_run(None, seed, "1us", "1e6s")
    is_folder = source.path.is_dir()
    if is_folder == bool(probes) and source.path.exists():
        raise HopcastError(
            "give a network with --probes FILE, or a folder with each network's measurements beside it"
        )
    measured, notes = (
        _in_folder(source) if is_folder else ([_Measured(source, list(map(ProbeFile.typed, probes)))], [])
    )
    inputs = [path for each in measured for file in each.probes for path in with_contents(file.path)]
    outputs = Outputs(
        [*source.files, *inputs], output=(output, (".yaml", ".yml")), report=(report, REPORT_ENDINGS)
    )
    if is_folder:
        outputs.protect(_network_files(source.path))
    read: list[tuple[Network, Probes]] = []
    for each in measured:
        (case,) = each.source.read(outputs)
        check_can_be_calibrated(case.network)
        own = read_probes(each.probes, case.stated_network)
        read.append((replace(case.network, name=each.source.path.stem) if is_folder else case.network, own))
        notes += [*case.notes, *own.notes]

    from hopcast.calibrate import whole_fit
    from hopcast.calibrate.round_trips import with_round_trips
    from hopcast.calibrate.unexplained import disagreements

    parts = [with_round_trips(network, own.one_way, own.round_trips) for network, own in read]
    name = source.path.resolve().name if is_folder else some(file.path.name for file in measured[0].probes)
    with progress_bar("calibrating", None, shows_progress) as progress:
        calibrated = whole_fit.calibrate(parts, whole_fit.Options(name, seed=seed, progress=progress))
    calibrated.notes[:0] = dict.fromkeys(notes)
    if evidence := calibrated.calibration.evidence:
        calibrated.notes.extend(disagreements(evidence.paths))

    def write_report(path: Path) -> None:
        from hopcast.report.calibration_report import write_calibration_report

        write_calibration_report(calibrated, path)

    outputs.write(
        output=lambda path: path.write_text(equipment_text(calibrated.calibration), encoding="utf-8"),
        report=write_report,
    )
    return calibrated
