"""From a user's files and options to the forecasts of the base case and of a what-if case."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from hopcast.base.errors import HopcastError
from hopcast.base.progress import progress_bar
from hopcast.formats.readers import Case
from hopcast.network.what_if import scaled, with_failures
from hopcast.predict.forecast_table import BASE_CASE
from hopcast.simulate.overload import Overload
from hopcast.trained.shipped_models import SIMULATION, model_path

# The engine and torch are loaded late, so that a mistake in the input is reported at once.
if TYPE_CHECKING:
    from hopcast.predict.forecast import Forecast
    from hopcast.predict.learnt import LearntModel


@dataclass(frozen=True)
class Question:
    """What `hopcast predict` is asked about a network."""

    model: str | None = None
    plugin: Path | None = None
    """The code of a model of that kind."""
    probes: Path | None = None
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

    for case in cases:
        base = case.network
        if overloaded := Overload.of(base).queues:
            raise HopcastError(
                f"{path}: {next(iter(overloaded.values()))}, so its queue would grow for ever. "
                "Give it a buffer or a higher rate."
            )
        networks = {BASE_CASE: base}
        if question.what_if:
            networks[question.what_if] = scaled(
                with_failures(base, question.fail), 1 if question.scale is None else question.scale
            )
        model = (
            loaded(question.model, Path())
            if question.model
            else loaded(case.model or SIMULATION, path.parent)
        )
        if question.plugin and not (model and model.header.settings.plugin_file):
            raise HopcastError("--plugin belongs to a --model file of kind plugin")
        if model:
            for network in networks.values():
                model.check(network)
        probes = _read_probes(question.probes, case, model) if question.probes else None
        from hopcast.predict.forecast import forecast
        from hopcast.predict.simulation_model import simulate_repeatedly
        from hopcast.simulate.engine.run import check_limits

        if question.duration_s:  # so that a what-if is not refused only after a long base case
            for network in networks.values():
                check_limits(network, question.duration_s)
        probing = None
        notes = list(case.notes)
        if model and probes is not None:
            from hopcast.predict.probing import Probing

            probing = Probing(model, base, probes)
            notes += probes.attrs["notes"]
        for name, network in networks.items():
            simulated = None
            if network.flows:
                with progress_bar(f"{base.name}, {name}", None, shows_progress) as progress:
                    simulated = simulate_repeatedly(network, question.duration_s, question.seed, progress)
            result = forecast(name, network, case, simulated, model, probing)
            if name == BASE_CASE:
                result.notes[:0] = notes
            yield result


def _read_probes(path: Path, case: Case, model: "LearntModel | None") -> pd.DataFrame:
    if not model:
        raise HopcastError("probes correct a learnt model: add --model hvnet, or a model of your own data")
    if not model.header.probes:
        raise HopcastError(
            f"model {model.card.name} takes no probes; hvnet and the models of your own data do"
        )
    from hopcast.formats.measurements.read import read_measurements

    return read_measurements(path, case.stated_network, model.sending_share)


def as_table(results: Sequence["Forecast"]) -> pd.DataFrame:
    if not results:
        raise HopcastError("the folder holds no sample")
    table = pd.concat([result.flows for result in results], ignore_index=True)
    model = results[0].model
    table.attrs["notes"] = list(dict.fromkeys(note for result in results for note in result.notes))
    table.attrs["source"] = (
        f"model {model.card.name}, for {model.card.equipment}" if model else "built-in simulator"
    )
    return table
