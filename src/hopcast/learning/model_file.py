"""A trained model as one safetensors file: plain arrays and a JSON header. Loading it runs no code."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import BaseModel, ValidationError, field_validator
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from hopcast.config.models import Model
from hopcast.errors import HopcastError
from hopcast.files import StrPath, atomic
from hopcast.learning.calibration import Intervals, ProbeModel
from hopcast.learning.card import Card
from hopcast.learning.scaling import Scaling
from hopcast.models.interface import Weights

FORMAT_VERSION = 1
_HEADER = "hopcast"


class Validation(BaseModel):
    """How the epoch was chosen; for an ensemble, the error of each member on the networks it left out."""

    networks: list[str]
    epoch: int
    mape_percent: float | None
    """Over all targets but the loss."""
    loss_mae_points: float | None = None

    @property
    def error(self) -> float:
        return (self.mape_percent or 0) + (self.loss_mae_points or 0)


class ModelHeader(BaseModel):
    format_version: int = FORMAT_VERSION
    settings: Model
    seed: int
    features: list[str]
    targets: list[str]
    outputs: list[str] | None = None
    """Those of its module, if it was fine-tuned on only some. Nothing is known of the others' errors."""
    input_scaling: Scaling | None = None
    target_scaling: Scaling | None = None
    sources: dict[str, str]
    """Where the `labels` and the `simulation` that it learnt from came from."""
    training_networks: list[str]
    validation: Validation | None = None
    members: int | None = None
    """An ensemble's. The names of their weights start with `members.<number>.`"""
    folds: list[list[str]] | None = None
    """For each member, the training networks that neither it nor the member it started from learnt from."""
    intervals: Intervals | None = None
    probes: ProbeModel | None = None
    card: Card | None = None
    """Only an exported model has one."""

    @field_validator("settings", mode="before")
    @classmethod
    def _as_trained(cls, settings: Any) -> Any:
        """A header holds every setting, so one without `bounded` was trained without it."""
        if isinstance(settings, dict) and settings.get("kind") == "mhnet-plus":
            return {"bounded": False} | settings
        return settings

    @property
    def module_outputs(self) -> list[str]:
        return self.outputs or self.targets

    @property
    def seen_networks(self) -> list[str]:
        return self.training_networks + (self.validation.networks if self.validation else [])


@dataclass(frozen=True)
class TrainedModel:
    header: ModelHeader
    weights: Weights

    def save(self, path: StrPath) -> None:
        arrays = {name: np.ascontiguousarray(array) for name, array in self.weights.items()}
        with atomic(path) as partial:
            partial.write_bytes(save(arrays, metadata={_HEADER: self.header.model_dump_json()}))

    @classmethod
    def load(cls, path: StrPath) -> "TrainedModel":
        try:
            with safe_open(path, framework="numpy") as file:
                header = json.loads((file.metadata() or {})[_HEADER])
                weights = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (no mapping)
            if header["format_version"] > FORMAT_VERSION:
                raise HopcastError(
                    f"{path} has model format {header['format_version']}: it needs a newer hopcast"
                )
            return cls(ModelHeader.model_validate(header), weights)
        except (SafetensorError, KeyError, json.JSONDecodeError, ValidationError) as error:
            raise HopcastError(f"{path} is not a hopcast model file, or is damaged") from error
