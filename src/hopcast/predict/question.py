"""From a user's files and options to the forecasts of the base case and of a what-if case."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from hopcast.base.errors import HopcastError, some
from hopcast.base.progress import progress_bar
from hopcast.formats.equipment_file import equipment_path, read_equipment
from hopcast.formats.readers import Case
from hopcast.network.equipment import equipped
from hopcast.network.evidence import Calibration
from hopcast.network.model import Network
from hopcast.network.what_if import scaled, with_failures
from hopcast.predict.assumptions import unused_kinds
from hopcast.predict.forecast_table import BASE_CASE
from hopcast.simulate.overload import Overload
from hopcast.trained.shipped_models import SIMULATION, model_path

# The engine and torch are loaded late, so that a mistake in the input is reported at once.
if TYPE_CHECKING:
    from hopcast.predict.forecast import Forecast
    from hopcast.predict.learnt import LearntModel
    from hopcast.predict.simulation_model import Simulated


@dataclass(frozen=True)
class Question:
    """What `hopcast predict` is asked about a network."""

    model: str | None = None
    plugin: Path | None = None
    """The code of a model of that kind."""
    probes: Sequence[str] = ()
    """Each is a file, or NAME=FILE."""
    equipment: str | None = None
    scale: float | None = None
    fail: Sequence[str] = ()
    duration_s: float | None = None
    seed: int = 0

    @property
    def what_if(self) -> str:
        changes = [] if self.scale is None else [f"scale {self.scale:g}"]
        return ", ".join(changes + [f"fail {link}" for link in self.fail])


def forecasts(
    path: Path, cases: Iterable[Case], question: Question, shows_progress: bool
) -> Iterator["Forecast"]:
    """The forecasts of each of the `cases`, which were read from `path`."""

    @cache
    def loaded(name: str, folder: Path) -> "LearntModel | None":
        if name.strip().lower() == SIMULATION:
            return None
        from hopcast.predict.learnt import LearntModel

        return LearntModel(model_path(name.strip(), folder), question.plugin)

    calibration = read_equipment(equipment_path(question.equipment)) if question.equipment else None
    for case in cases:
        networks = {BASE_CASE: case.network}
        if question.what_if:
            networks[question.what_if] = scaled(
                with_failures(case.network, question.fail), 1 if question.scale is None else question.scale
            )
        model = (
            loaded(question.model, Path())
            if question.model
            else loaded(case.model or SIMULATION, path.parent)
        )
        if question.plugin and not (model and model.header.settings.plugin_file):
            raise HopcastError("--plugin belongs to a --model file of kind plugin")
        if model and calibration:
            raise HopcastError(f"--equipment is not for model {model.card.name}: add --model simulation")
        asked = _Asked(path, case, networks, question, shows_progress)
        if model:
            results = _by_learnt_model(asked, model)
        elif calibration or question.probes:
            results = _on_equipment(asked, calibration)
        else:
            results = _by_simulation(asked)
        for result in results:
            if result.case == BASE_CASE:
                result.notes[:0] = [*case.notes, *([] if result.calibration else unused_kinds(case.network))]
            yield result


@dataclass(frozen=True)
class _Asked:
    """A question about one network."""

    path: Path
    case: Case
    networks: dict[str, Network]
    """By the name of the case, the base case first."""
    question: Question
    shows_progress: bool

    def check(self, base: Network) -> None:
        """`base` is the base case as it is to be simulated."""
        if overloaded := Overload.of(base).queues:
            raise HopcastError(
                f"{self.path}: {next(iter(overloaded.values()))}, so its queue would grow for ever. "
                "Give it a buffer or a higher rate."
            )
        if self.question.duration_s:  # so that a what-if is not refused only after a long base case
            from hopcast.simulate.engine.run import check_limits

            for network in self.networks.values():
                check_limits(network, self.question.duration_s)

    def simulated(self, network: Network, name: str = "") -> "Simulated":
        from hopcast.predict.simulation_model import simulate_repeatedly

        with progress_bar(
            f"{network.name}, {name}".removesuffix(", "), None, self.shows_progress
        ) as progress:
            return simulate_repeatedly(network, self.question.duration_s, self.question.seed, progress)


def _by_simulation(asked: _Asked) -> Iterator["Forecast"]:
    asked.check(asked.case.network)
    from hopcast.predict.forecast import Answers, forecast, simulated_answers

    for name, network in asked.networks.items():
        answers = (
            simulated_answers(network, asked.simulated(network, name)) if network.flows else Answers([], None)
        )
        yield forecast(name, network, asked.case, answers)


def _by_learnt_model(asked: _Asked, model: "LearntModel") -> Iterator["Forecast"]:
    asked.check(asked.case.network)
    for network in asked.networks.values():
        model.check(network)
    probes = _one_way_probes(asked, model) if asked.question.probes else None
    from hopcast.predict.forecast import Answers, forecast
    from hopcast.predict.learnt_rows import learnt_rows
    from hopcast.predict.probing import Probing

    probing = None if probes is None else Probing(model, asked.case.network, probes)
    for name, network in asked.networks.items():
        answers = Answers([], None)
        if network.flows:
            simulated = asked.simulated(network, name)
            rows, notes = learnt_rows(network, simulated, model, probing)
            answers = Answers(rows, simulated, notes)
        if name == BASE_CASE and probes is not None:
            answers.notes[:0] = probes.attrs["notes"]
        yield forecast(name, network, asked.case, answers, model)


def _one_way_probes(asked: _Asked, model: "LearntModel") -> pd.DataFrame:
    if not model.header.probes:
        raise HopcastError(
            f"model {model.card.name} takes no probes; simulation, hvnet and the models of your own data do"
        )
    from hopcast.formats.measurements.probe_files import ProbeFile
    from hopcast.formats.measurements.read import read_measurements

    paths = [ProbeFile.typed(text).path for text in asked.question.probes]
    return read_measurements(paths, asked.case.stated_network, model.sending_share)


def _on_equipment(asked: _Asked, calibration: Calibration | None) -> Iterator["Forecast"]:
    """With probes and no equipment, that is fitted to them first."""
    from hopcast.formats.measurements.probe_files import ProbeFile, read_probes

    base = asked.case.network
    files = [ProbeFile.typed(text) for text in asked.question.probes]
    probes = read_probes(files, asked.case.stated_network) if files else None
    notes = list(probes.notes) if probes else []
    from hopcast.calibrate.findings import summary_lines
    from hopcast.calibrate.round_trips import with_round_trips
    from hopcast.calibrate.whole_fit import Options, calibrate
    from hopcast.predict.equipped_model import EquippedModel
    from hopcast.predict.equipped_rows import equipped_rows
    from hopcast.predict.forecast import Answers, forecast
    from hopcast.predict.probing import Probing

    if probes and not calibration:
        measured = with_round_trips(base, probes.one_way, probes.round_trips)
        with progress_bar(f"{base.name}, calibrating", None, asked.shows_progress) as progress:
            source = some(file.path.name for file in files)
            calibrated = calibrate([measured], Options(source, seed=asked.question.seed, progress=progress))
        calibration = calibrated.calibration
        notes += summary_lines(calibrated)
    elif probes and probes.round_trips:
        raise HopcastError(
            "round trips can only be fitted to, and --equipment is a fit already: give one of the two"
        )
    assert calibration
    asked.check(equipped(base, calibration.equipment))
    fitted_cables = calibration.equipment.cable_delays_s
    case = asked.case.with_measured({hop for cable in fitted_cables for hop in (cable, cable[::-1])})
    model = EquippedModel(calibration, asked.simulated)
    probing = Probing(model, base, probes.one_way) if probes else None
    for name, network in asked.networks.items():
        answers = Answers([], None)
        if network.flows:
            shown = probing.shown if probing and name == BASE_CASE else model.show(network)
            answers = Answers(
                equipped_rows(shown, model, probing), shown.simulated, notes if name == BASE_CASE else []
            )
        yield forecast(name, network, case, answers, calibration=calibration)


def as_table(results: Sequence["Forecast"]) -> pd.DataFrame:
    if not results:
        raise HopcastError("the folder holds no sample")
    table = pd.concat([result.flows for result in results], ignore_index=True)
    model = results[0].model
    table.attrs["notes"] = list(dict.fromkeys(note for result in results for note in result.notes))
    table.attrs["source"] = "built-in simulator"
    if model:
        table.attrs["source"] = f"model {model.card.name}, for {model.card.equipment}"
    elif calibration := results[0].calibration:
        table.attrs["source"] += f", on the equipment of {calibration.source}"
    return table
