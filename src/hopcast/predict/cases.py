"""From a user's files and options to the forecasts of the base case and of a what-if case."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from hopcast.errors import HopcastError
from hopcast.network.sources import read_cases
from hopcast.predict.table import BASE_CASE
from hopcast.predict.what_if import scaled, with_failures
from hopcast.shipped_models import SIMULATION, model_path
from hopcast.simulate.overload import Overload

# The engine and torch are loaded late, so that a mistake in the input is reported at once.
if TYPE_CHECKING:
    from hopcast.predict.forecast import Forecast
    from hopcast.predict.learnt import LearntModel


@dataclass(frozen=True)
class Question:
    network: Path
    flows: Path | None = None
    link_rate_bps: float | None = None
    gamma: Path | None = None
    model: str | None = None
    probes: Path | None = None
    scale: float | None = None
    fail: Sequence[str] = ()
    duration_s: float | None = None
    seed: int = 0

    @property
    def what_if(self) -> str:
        changes = [] if self.scale is None else [f"scale {self.scale:g}"]
        return ", ".join(changes + [f"fail {link}" for link in self.fail])


def forecasts(question: Question) -> Iterator["Forecast"]:
    @cache
    def loaded(name: str, folder: Path) -> "LearntModel | None":
        if name.strip().lower() == SIMULATION:
            return None
        from hopcast.predict.learnt import LearntModel

        return LearntModel(model_path(name.strip(), folder))

    if question.probes and question.network.is_dir():
        raise HopcastError("probes belong to one network, not to a folder of them")
    for case in read_cases(question.network, question.link_rate_bps, question.gamma, question.flows):
        base = case.network
        if overloaded := Overload.of(base).queues:
            raise HopcastError(
                f"{question.network}: {next(iter(overloaded.values()))}, so its queue would grow for ever. "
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
            else loaded(case.model or SIMULATION, question.network.parent)
        )
        if model:
            for network in networks.values():
                model.check(network)
        probes = None
        if question.probes:
            if not model:
                raise HopcastError(
                    "probes correct a learnt model: add --model hvnet, or a model of your own data"
                )
            from hopcast.data.measurements.read import read_measurements

            probes = read_measurements(question.probes, base)
        from hopcast.predict.forecast import forecast
        from hopcast.simulate.engine.run import check_limits

        if question.duration_s:  # so that a what-if is not refused only after a long base case
            for network in networks.values():
                check_limits(network, question.duration_s)
        for name, network in networks.items():
            is_base = name == BASE_CASE
            result = forecast(
                name, network, base, model, probes if is_base else None, question.duration_s, question.seed
            )
            result.notes[:0] = (
                case.notes
                if is_base
                else ["The probes measured the base case, and are not used here."] * bool(question.probes)
            )
            yield result


def as_table(results: Sequence["Forecast"]) -> pd.DataFrame:
    if not results:
        raise HopcastError("the folder holds no sample")
    table, model = pd.concat([result.flows for result in results], ignore_index=True), results[0].model
    table.attrs["source"] = (
        f"model {model.card.name}, for {model.card.equipment}" if model else "built-in simulator"
    )
    return table
