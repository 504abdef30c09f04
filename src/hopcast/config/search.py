"""A search for a model's settings."""

import math
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from hopcast.config.section import Seed, Settings

_Ends = Annotated[list[float], Field(min_length=2, max_length=2)]


class Range(Settings):
    """The values that a setting may take. Give one key."""

    choice: Annotated[list[bool | int | float | str], Field(min_length=1)] | None = None
    """It takes one of these values."""
    uniform: _Ends | None = None
    """A number between these two."""
    loguniform: _Ends | None = None
    """The same, drawn evenly in the logarithm."""
    integer: Annotated[list[int], Field(min_length=2, max_length=2)] | None = None
    """A whole number from the first to the second, both included."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if sum(values is not None for _, values in self) != 1:
            raise ValueError("give one of choice, uniform, loguniform and integer")
        low, high = self.uniform or self.loguniform or self.integer or (0, 1)
        if not low < high or (self.loguniform and low <= 0):
            raise ValueError("the first end must be below the second, and above 0 for loguniform")
        return self

    @property
    def for_nni(self) -> dict[str, Any]:
        if self.integer:
            return {"_type": "randint", "_value": [self.integer[0], self.integer[1] + 1]}
        return next({"_type": kind, "_value": values} for kind, values in self if values)


class Search(Settings):
    """NNI's TPE tuner. It sees validation networks only, and training then takes its best settings."""

    trials: int = Field(100, ge=1, le=10_000)
    """How many trainings the search tries, in each fold."""
    startup_trials: int = Field(20, ge=2)
    """So many trials are drawn at random before the tuner takes over. It needs at least two."""
    trials_per_round: int = Field(10, ge=1)
    """So many trials run side by side. They learn from the earlier rounds only."""
    seed: Seed = 0
    """Seeds the tuner."""
    space: dict[str, Range] = Field(default={})
    """The settings to search, each with its range. Unless given, `sim2hw` has those of its paper, and other
    models have `learning_rate` and `hidden_size`.
    """

    @model_validator(mode="after")
    def _learns(self) -> Self:
        if self.startup_trials >= self.trials:
            raise ValueError("startup_trials must be below trials, or the whole search is random")
        return self

    @property
    def rounds(self) -> int:
        return math.ceil(self.trials / self.trials_per_round)

    def trials_of(self, round_number: int) -> range:
        return range(self.trials)[round_number * self.trials_per_round :][: self.trials_per_round]


DEFAULT_SPACE = {"learning_rate": Range(loguniform=[1e-4, 3e-2]), "hidden_size": Range(integer=[8, 128])}
