"""The models behind `predict` and `plan`: the simulation, that on equipment, and a learnt one."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from hopcast.base.errors import HopcastError, some
from hopcast.base.parallel import Report
from hopcast.base.progress import progress_bar
from hopcast.formats.readers import Case
from hopcast.network.equal_paths import in_parts
from hopcast.network.equipment import equipped
from hopcast.network.evidence import Calibration
from hopcast.network.model import Network
from hopcast.simulate.overload import Overload

# The engine and torch are loaded late, so that a mistake in the input is reported at once.
if TYPE_CHECKING:
    from hopcast.predict.forecast import Answers
    from hopcast.predict.learnt import LearntModel
    from hopcast.predict.over_equal_paths import Answerer
    from hopcast.predict.simulation_model import Simulated


@dataclass(frozen=True)
class Simulator:
    seed: int
    duration_s: float | None = None
    """Of all runs together. With it, no flow takes the short cut."""
    shows_progress: bool = False
    most_work: float | None = None
    on_work: Report | None = None
    """It is told of the packet-hops, in place of a progress bar."""

    def in_full(self, network: Network) -> "Simulated":
        from hopcast.predict.simulation_model import simulate_repeatedly

        with progress_bar(network.name, None, self.shows_progress) as progress:
            return simulate_repeatedly(
                network, self.duration_s, self.seed, self.on_work or progress, self.most_work
            )

    def __call__(self, network: Network) -> "Simulated":
        if self.duration_s:
            return self.in_full(network)
        from hopcast.predict.with_short_cut import simulate_with_short_cut

        with progress_bar(network.name, None, self.shows_progress) as progress:
            return simulate_with_short_cut(network, self.seed, self.on_work or progress, self.most_work)


@dataclass(frozen=True)
class Model:
    answerer: "Answerer"
    case: Case
    """As it was read, but for what the probes have settled."""
    learnt: "LearntModel | None" = None
    calibration: Calibration | None = None
    probes: pd.DataFrame | None = None
    """Of the flows, if they were given to equipment."""
    notes: list[str] = field(default_factory=list)
    only_judges: bool = False
    """Whether only the verdicts matter, so that nothing is run for a flow without an SLO."""

    def answers(self, network: Network) -> "Answers":
        from hopcast.predict.forecast import Answers
        from hopcast.predict.over_equal_paths import over_equal_paths

        if not network.flows:
            return Answers([], None)
        return over_equal_paths(
            network, self.answerer, not (self.learnt or self.calibration), self.only_judges
        )


def check_stable(path: Path, network: Network) -> None:
    if overloaded := Overload.of(network).queues:
        raise HopcastError(
            f"{path}: {next(iter(overloaded.values()))}, so its queue would grow for ever. "
            "Give it a buffer or a higher rate."
        )


def plain_model(case: Case, simulator: Simulator) -> Model:
    def answerer(network: Network) -> "Answers":
        from hopcast.predict.forecast import simulated_answers

        return simulated_answers(network, simulator(network))

    return Model(answerer, case)


def learnt_model(case: Case, simulator: Simulator, model: "LearntModel", probe_files: Sequence[str]) -> Model:
    probes = _one_way_probes(case, model, probe_files) if probe_files else None
    from hopcast.predict.forecast import Answers
    from hopcast.predict.learnt_rows import learnt_rows
    from hopcast.predict.probing import Probing

    probing = None if probes is None else Probing(model, case.network, probes)

    def answerer(network: Network) -> Answers:
        simulated = simulator.in_full(network)
        rows, notes = learnt_rows(network, simulated, model, probing)
        return Answers(rows, simulated, notes)

    return Model(answerer, case, learnt=model, notes=[] if probes is None else probes.attrs["notes"])


def _one_way_probes(case: Case, model: "LearntModel", files: Sequence[str]) -> pd.DataFrame:
    if not model.header.probes:
        raise HopcastError(
            f"model {model.card.name} takes no probes; simulation, hvnet and the models of your own data do"
        )
    from hopcast.formats.measurements.probe_files import ProbeFile
    from hopcast.formats.measurements.read import read_measurements

    paths = [ProbeFile.typed(text).path for text in files]
    return read_measurements(paths, case.stated_network, model.sending_share)


def equipped_model(
    case: Case, simulator: Simulator, calibration: Calibration | None, probe_files: Sequence[str]
) -> Model:
    """With probes and no equipment, that is fitted to them first."""
    from hopcast.formats.measurements.probe_files import ProbeFile, read_probes

    files = [ProbeFile.typed(text) for text in probe_files]
    probes = read_probes(files, case.stated_network) if files else None
    notes = list(probes.notes) if probes else []
    from hopcast.calibrate.findings import summary_lines
    from hopcast.calibrate.round_trips import of_parts, with_round_trips
    from hopcast.calibrate.whole_fit import Options, calibrate
    from hopcast.predict.equipped_model import EquippedModel
    from hopcast.predict.equipped_rows import equipped_rows
    from hopcast.predict.forecast import Answers
    from hopcast.predict.probing import Probing

    if probes and not calibration:
        measured = with_round_trips(case.network, probes.one_way, probes.round_trips)
        with progress_bar(f"{case.network.name}, calibrating", None, simulator.shows_progress) as progress:
            source = some(file.path.name for file in files)
            calibrated = calibrate([measured], Options(source, seed=simulator.seed, progress=progress))
        calibration = calibrated.calibration
        notes += summary_lines(calibrated)
    elif probes and probes.round_trips:
        raise HopcastError(
            "round trips can only be fitted to, and --equipment is a fit already: give one of the two"
        )
    assert calibration
    equipped(case.network, calibration.equipment)  # it refuses what does not fit, before any run
    model = EquippedModel(calibration, simulator)
    probing = Probing(model, *of_parts(case.network, probes.one_way)) if probes else None
    base = in_parts(case.network) if probing else None

    def answerer(network: Network) -> Answers:
        shown = probing.shown if probing and network == base else model.show(network)
        return Answers(equipped_rows(shown, model, probing), shown.simulated)

    fitted_cables = calibration.equipment.cable_delays_s
    measured_case = case.with_measured({hop for cable in fitted_cables for hop in (cable, cable[::-1])})
    return Model(
        answerer,
        measured_case,
        calibration=calibration,
        probes=probes.one_way if probes else None,
        notes=notes,
    )
