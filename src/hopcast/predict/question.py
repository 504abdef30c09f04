"""From a user's files and options to the forecasts of the base case and of a what-if case."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from hopcast.answers.forecast_table import BASE_CASE
from hopcast.base.errors import HopcastError
from hopcast.formats.equipment_file import equipment_path, read_equipment
from hopcast.formats.readers import Case
from hopcast.network.equal_paths import in_parts
from hopcast.network.equipment import equipped
from hopcast.network.evidence import Calibration
from hopcast.network.model import Network
from hopcast.network.what_if import scaled, with_failures
from hopcast.predict.assumptions import unused_kinds
from hopcast.simulate.overload import Overload
from hopcast.trained.shipped_models import SIMULATION, model_path

# The engine and torch are loaded late, so that a mistake in the input is reported at once.
if TYPE_CHECKING:
    from hopcast.predict.forecast import Forecast
    from hopcast.predict.learnt.model import LearntModel
    from hopcast.predict.models import Model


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
    effort: float = 1.0
    """A factor on the largest budget of a simulation."""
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
        from hopcast.predict.learnt.model import LearntModel

        return LearntModel(model_path(name.strip(), folder), question.plugin)

    calibration = read_equipment(equipment_path(question.equipment)) if question.equipment else None
    for case in cases:
        networks = {BASE_CASE: case.network}
        if question.what_if:
            networks[question.what_if] = scaled(
                with_failures(case.network, question.fail), 1 if question.scale is None else question.scale
            )
        learnt = (
            loaded(question.model, Path())
            if question.model
            else loaded(case.model or SIMULATION, path.parent)
        )
        if question.plugin and not (learnt and learnt.header.settings.plugin_file):
            raise HopcastError("--plugin belongs to a --model file of kind plugin")
        if learnt and calibration:
            raise HopcastError(f"--equipment is not for model {learnt.card.name}: add --model simulation")
        _check(path, networks, question, learnt, is_equipped=bool(calibration or question.probes))
        from hopcast.predict.forecast import forecast

        model = _model(case, question, learnt, calibration, shows_progress)
        if model.calibration:
            _check_stable(path, equipped(in_parts(case.network), model.calibration.equipment))
        for name, network in networks.items():
            result = forecast(name, network, model)
            if name == BASE_CASE:
                kinds = [] if model.calibration else unused_kinds(case.network)
                result.notes[:0] = [*case.notes, *kinds, *model.notes]
            yield result


def _check_stable(path: Path, network: Network) -> None:
    for (index, queue), what in Overload.of(network).queues.items():
        link = network.links[index]
        if link.queues[queue].unlimited:
            remedy = "longer windows" if link.gates else "a buffer"
            raise HopcastError(
                f"{path}: {what}, so its queue would grow for ever. Give it {remedy} or a higher rate."
            )


def _check(
    path: Path,
    networks: dict[str, Network],
    question: Question,
    learnt: "LearntModel | None",
    is_equipped: bool,
) -> None:
    """Refuse any case at once, so that a what-if is not refused only after a long base case."""
    for network in networks.values():
        if network.transfer_flows:
            _ = network.transfer_routes  # it refuses a link without a way back, or without their queue
    if question.duration_s:
        from hopcast.simulate.engine.work import check_limits

        for network in networks.values():
            check_limits(network, question.duration_s)
    if learnt or not is_equipped:
        _check_stable(path, in_parts(networks[BASE_CASE]))
    if learnt:
        for network in networks.values():
            learnt.check(network)


def _model(
    case: Case,
    question: Question,
    learnt: "LearntModel | None",
    calibration: Calibration | None,
    shows_progress: bool,
) -> "Model":
    from hopcast.predict.models import equipped_model, learnt_model, plain_model
    from hopcast.predict.simulation.runs import MOST_WORK
    from hopcast.predict.simulation.simulator import Simulator

    most_work = question.effort * MOST_WORK
    simulator = Simulator(question.seed, question.duration_s, most_work, shows_progress=shows_progress)
    if learnt:
        return learnt_model(case, simulator, learnt, question.probes)
    if calibration or question.probes:
        return equipped_model(case, simulator, calibration, question.probes)
    return plain_model(case, simulator)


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
