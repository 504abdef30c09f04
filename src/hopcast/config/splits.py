"""Which networks an experiment trains on, and which it holds out."""

import math
from typing import Annotated, Self

from pydantic import Field, model_validator

from hopcast.base.errors import some
from hopcast.config.section import Name, Seed, Settings, Unique


class Split(Settings):
    """Whole networks are held out, never single flows. Give at most one of the first four keys."""

    test_networks: Annotated[Unique[str], Field(min_length=1)] | None = None
    """Hold out these networks."""
    test_parts: Unique[Name] = Field(default=[])
    """Hold out these parts of a `bnnet` or `fabrics` data set."""
    folds: int | None = Field(None, ge=2)
    """Cross-validate: hold out each network once, in one of this many folds."""
    test_share: float | None = Field(None, gt=0, le=1)
    """Hold out this share of the networks, at random. 0.2 if none of the four is given, and 1 for the
    models of another study.
    """
    train_parts: Unique[Name] = Field(default=[])
    """The parts of a `bnnet` or `fabrics` data set to train on. Without `test_parts`, some of them are
    held out.
    """
    seed: Seed = 0
    """Seeds `folds` and `test_share`."""
    leave_out: dict[str, Unique[str]] = Field(default={})
    """Networks to use for nothing, under the reason that the report will give."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        ways = [self.test_networks, self.test_parts or None, self.folds, self.test_share]
        if sum(way is not None for way in ways) > 1:
            raise ValueError("give only one of test_networks, test_parts, folds and test_share")
        if both := [name for name in self.test_networks or () if name in self.reasons]:
            raise ValueError(f"{some(both)} cannot be both tested and left out")
        if both := [name for name in self.test_parts if name in self.train_parts]:
            raise ValueError(f"part {some(both)} cannot be both trained and tested on")
        return self

    @property
    def parts(self) -> list[str]:
        return [*self.train_parts, *self.test_parts]

    @property
    def reasons(self) -> dict[str, str]:
        """Why each network is left out."""
        return {network: reason for reason, networks in self.leave_out.items() for network in networks}

    @property
    def fold_count(self) -> int:
        return self.folds or 1

    @property
    def tests_all(self) -> bool:
        """Whether it leaves no network to train on."""
        return self.test_share == 1 or bool(self.test_parts and not self.train_parts)

    def test_count(self, usable: int) -> int:
        """How many of that many networks the largest fold holds out. It knows nothing of `test_parts`."""
        if self.test_networks:
            return len(self.test_networks)
        if self.folds:
            return math.ceil(usable / self.folds)
        return max(1, round((self.test_share or 0.2) * usable))
