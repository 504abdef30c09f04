"""The whole config."""

from typing import Literal, Self

from pydantic import Field, model_validator

from hopcast.config.all_figures import Figures
from hopcast.config.downloads import Data
from hopcast.config.installations import Dnc, Omnet
from hopcast.config.scorecard import Scorecard
from hopcast.config.section import Settings, check_unique
from hopcast.config.study import Study
from hopcast.config.training import Training
from hopcast.config.transfer import Studies


class Config(Settings):
    """The top of a config file."""

    version: Literal[1] = 1
    """The config format."""
    studies: Studies = Field(min_length=1)
    """What to run. A config file's list replaces the default one."""
    data: Data = Data()
    """Where downloads come from."""
    training: Training = Training()
    """CPU or GPU, and checkpoints."""
    omnet: Omnet = Omnet()
    """Where OMNeT++ is."""
    dnc: Dnc = Dnc()
    """Where DiscoDNC is."""
    figures: Figures = Figures()
    """How figures look."""
    scorecard: Scorecard | None = None
    """Adds the scorecard of the three papers."""

    def study(self, name: str) -> Study:
        return {study.name: study for study in self.studies}[name]

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        check_unique("study name", (study.name for study in self.studies))
        if self.scorecard:
            self.scorecard.check(self.studies)
        self.figures.check(self.scorecard.with_figures(self.studies) if self.scorecard else self.studies)
        return self
