"""A trained model as one safetensors file: plain arrays and a JSON header.

Loading it runs no code, unless the caller names the plugin that it was trained with.
"""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from hopcast.base.errors import HopcastError
from hopcast.base.files import StrPath, atomic
from hopcast.base.own_code import source_hash
from hopcast.config.models import Model
from hopcast.config.recipe import Recipe
from hopcast.models.family import Family, Weights, family_of
from hopcast.models.scaling import Scaling
from hopcast.trained.calibration import Intervals, ProbeModel
from hopcast.trained.card import Card
from hopcast.trained.migration import upgraded
from hopcast.trained.training_curve import CurvePoint

FORMAT_VERSION = 2
_HEADER = "hopcast"


class Validation(BaseModel):
    """How the epoch was chosen; for an ensemble, the error of each member on the networks it left out."""

    networks: list[str]
    epoch: int
    mape_percent: float | None
    """Over all targets but the loss."""
    loss_mae_points: float | None = None
    curve: list[CurvePoint] = []
    """The scores after each epoch. An ensemble has none."""

    @property
    def error(self) -> float:
        return (self.mape_percent or 0) + (self.loss_mae_points or 0)


class ModelHeader(BaseModel):
    format_version: int = FORMAT_VERSION
    settings: Model
    seed: int
    recipe: Recipe | None = None
    """How its features are made."""
    features: list[str]
    """Its inputs, in order. It keeps these, whatever a new model of its kind would have."""
    targets: list[str]
    outputs: list[str] | None = None
    """Those of its module, if it was fine-tuned on only some. Nothing is known of the others' errors."""
    input_scaling: Scaling | None = None
    target_scaling: Scaling | None = None
    sources: dict[str, str]
    """Where the `labels` and the `simulation` that it learnt from came from."""
    training_networks: list[str]
    network_digests: dict[str, str] = {}
    """The content of the networks that it learnt from, by name. Files of earlier releases have none."""
    validation: Validation | None = None
    members: int | None = None
    """An ensemble's. The names of their weights start with `members.<number>.`"""
    folds: list[list[str]] | None = None
    """For each member, the training networks that neither it nor the member it started from learnt from."""
    intervals: Intervals | None = None
    probes: ProbeModel | None = None
    plugin_sha256: str | None = None
    """Of the user's code that it was trained with."""
    equipment: str | None = None
    """The equipment file that its simulated inputs are made with, if those are calibrated."""
    card: Card | None = None
    """Only an exported model has one."""

    @property
    def module_outputs(self) -> list[str]:
        return self.outputs or self.targets

    @property
    def seen_networks(self) -> list[str]:
        return self.training_networks + (self.validation.networks if self.validation else [])

    @property
    def seen_digests(self) -> dict[str, str | None]:
        return {name: self.network_digests.get(name) for name in self.seen_networks}


@dataclass(frozen=True)
class TrainedModel:
    header: ModelHeader
    weights: Weights

    @cached_property
    def family(self) -> Family:
        return family_of(self.header.settings)

    def save(self, path: StrPath) -> None:
        arrays = {name: np.ascontiguousarray(array) for name, array in self.weights.items()}
        with atomic(path) as partial:
            partial.write_bytes(save(arrays, metadata={_HEADER: self.header.model_dump_json()}))

    @classmethod
    def load(cls, path: StrPath, plugin: Path | None = None) -> "TrainedModel":
        """The model in a file. `plugin` is the user's code, if it needs any; a header's path is never run."""
        try:
            with safe_open(path, framework="numpy") as file:
                header = json.loads((file.metadata() or {})[_HEADER])
                weights = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (no mapping)
            if header["format_version"] > FORMAT_VERSION:
                raise HopcastError(
                    f"{path} has model format {header['format_version']}: it needs a newer hopcast"
                )
            checked = ModelHeader.model_validate(upgraded(header))
        except (SafetensorError, KeyError, TypeError, json.JSONDecodeError, ValidationError) as error:
            raise HopcastError(f"{path} is not a hopcast model file, or is damaged") from error
        return cls(_with_plugin(checked, path, plugin) if checked.settings.plugin_file else checked, weights)


def _with_plugin(header: ModelHeader, path: StrPath, plugin: Path | None) -> ModelHeader:
    if plugin is None:
        raise HopcastError(
            f"{path} needs the code that it was trained with, {header.settings.plugin_file}. "
            "If you trust both files, name that one with --plugin."
        )
    if source_hash(plugin) != header.plugin_sha256:
        raise HopcastError(f"{plugin} is not the code that {path} was trained with, or has been edited since")
    return header.model_copy(update={"settings": header.settings.model_copy(update={"file": str(plugin)})})
