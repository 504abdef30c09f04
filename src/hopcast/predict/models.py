"""The models behind `predict` and `plan`: the simulation, that on equipment, and a learnt one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING

import pandas as pd

from hopcast.base.errors import HopcastError, some
from hopcast.base.progress import progress_bar
from hopcast.calibrate.limits import check_can_be_calibrated
from hopcast.formats.readers import Case
from hopcast.network.equipment import equipped
from hopcast.network.evidence import Calibration
from hopcast.network.model import Network
from hopcast.predict.assumptions import link_doubts
from hopcast.predict.prediction import Predictor
from hopcast.predict.simulation.simulator import Simulator
from hopcast.queueing.formulas import Formulas, StatedFormulas

# These load torch or the fitting, which most questions do not need.
if TYPE_CHECKING:
    from hopcast.predict.learnt.model import LearntModel


@dataclass(frozen=True)
class Model:
    """The sources of answers that speak for one kind of equipment."""

    predictor_with: Callable[[Simulator], Predictor]
    formulas_type: Callable[[Network, Sequence[str]], Formulas]
    case: Case
    """As it was read, but for what the probes have settled."""
    simulator: Simulator
    learnt: "LearntModel | None" = None
    calibration: Calibration | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def is_plain(self) -> bool:
        """Whether it speaks for the network as its file describes it."""
        return not (self.learnt or self.calibration)

    @property
    def predictor(self) -> Predictor:
        return self.predictor_with(self.simulator)

    def with_most_work(self, packet_hops: float) -> "Model":
        """Return the model with simulations that only judge, and take no more than this."""
        most_work = min(packet_hops, self.simulator.most_work)
        return replace(self, simulator=replace(self.simulator, most_work=most_work, only_judges=True))

    def formulas(self, network: Network) -> Formulas:
        return self.formulas_type(network, link_doubts(self.case, network))


def plain_model(case: Case, simulator: Simulator) -> Model:
    return Model(lambda given: given, Formulas, case, simulator)


def learnt_model(case: Case, simulator: Simulator, model: "LearntModel", probe_files: Sequence[str]) -> Model:
    from hopcast.predict.learnt.prediction import LearntPredictor

    probes = _one_way_probes(case, model, probe_files) if probe_files else None
    predictor = LearntPredictor(model, simulator, case.network, probes)
    notes = [] if probes is None else probes.attrs["notes"]
    return Model(lambda _: predictor, StatedFormulas, case, simulator, learnt=model, notes=notes)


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

    if stream := next((flow.multicast for flow in case.network.flows if flow.multicast), None):
        raise HopcastError(
            f"{case.network.name}: no measurement vouches for the multicast of flow {stream}, "
            "so it takes no --equipment or --probes"
        )
    if probe_files:
        check_can_be_calibrated(case.network)
    files = [ProbeFile.typed(text) for text in probe_files]
    probes = read_probes(files, case.stated_network) if files else None
    notes = list(probes.notes) if probes else []
    from hopcast.calibrate.findings import summary_lines
    from hopcast.calibrate.measured_paths import measured_paths
    from hopcast.calibrate.round_trips import with_round_trips
    from hopcast.calibrate.unexplained import disagreements
    from hopcast.calibrate.whole_fit import Options, calibrate
    from hopcast.predict.equipment.formulas import EquippedFormulas
    from hopcast.predict.equipment.model import EquippedModel
    from hopcast.predict.equipment.prediction import EquippedPredictor

    measured = with_round_trips(case.network, probes.one_way, probes.round_trips) if probes else None
    given = calibration
    if measured and not calibration:
        with progress_bar(f"{case.network.name}, calibrating", None, simulator.shows_progress) as progress:
            source = some(file.path.name for file in files)
            calibrated = calibrate([measured], Options(source, seed=simulator.seed, progress=progress))
        calibration = calibrated.calibration
        notes += summary_lines(calibrated)
    assert calibration
    equipped(case.network, calibration.equipment)  # it refuses what does not fit, before any run
    probed = list(measured_paths(measured, given.equipment, simulator.seed)) if measured and given else []
    model = EquippedModel(calibration, probed)
    notes += disagreements([*model.evidence.paths, *probed])
    formulas = partial(EquippedFormulas, calibration=calibration, measured=model.measured)

    fitted_cables = calibration.equipment.cable_delays_s
    measured_case = case.with_measured({hop for cable in fitted_cables for hop in (cable, cable[::-1])})
    predictor = partial(EquippedPredictor, model)
    return Model(predictor, formulas, measured_case, simulator, calibration=calibration, notes=notes)
