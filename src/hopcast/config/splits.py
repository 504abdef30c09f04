"""Which networks an experiment trains on, and which it holds out."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from hopcast.config.base import Seed, Settings, Unique
from hopcast.errors import some


class Split(Settings):
    """Whole networks are held out, never single flows. Give at most one of the first three keys."""

    test_networks: Annotated[Unique[str], Field(min_length=1)] | None = None
    """Hold out these networks."""
    folds: int | None = Field(None, ge=2)
    """Cross-validate: hold out each network once, in one of this many folds."""
    test_share: float | None = Field(None, gt=0, lt=1)
    """Hold out this share of the networks, at random. 0.2 if none of the three is given."""
    seed: Seed = 0
    """Seeds `folds` and `test_share`."""
    leave_out: dict[str, Unique[str]] = Field(default={})
    """Networks to use for nothing, under the reason that the report will give."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        ways = [self.test_networks, self.folds, self.test_share]
        if sum(way is not None for way in ways) > 1:
            raise ValueError("give only one of test_networks, folds and test_share")
        if both := [name for name in self.test_networks or () if name in self.reasons]:
            raise ValueError(f"{some(both)} cannot be both tested and left out")
        return self

    @property
    def reasons(self) -> dict[str, str]:
        """Why each network is left out."""
        return {network: reason for reason, networks in self.leave_out.items() for network in networks}

    @property
    def fold_count(self) -> int:
        return self.folds or 1
