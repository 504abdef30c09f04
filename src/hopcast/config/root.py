"""The whole config."""

import os
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from hopcast.config.base import Settings, check_unique
from hopcast.config.figures import Figures
from hopcast.config.parts import BnnetDataset
from hopcast.config.programs import Dnc, Omnet
from hopcast.config.study import Study
from hopcast.config.training import Training
from hopcast.errors import some


class Data(Settings):
    """Downloads. Changing these settings repeats none."""

    mirror: str | None = Field(None, min_length=1)
    """A folder that holds `NAME/PATH` for each download. Unless given, `HOPCAST_MIRROR`, if that is set."""
    attempts: int = Field(4, ge=1, le=20)
    """Tries in a row that may bring nothing new, with a growing pause between them."""
    timeout_s: float = Field(30, gt=0)
    """How long a server may stay silent."""

    hvnet_archive: str = Field("rsync://m1638129@dataserv.ub.tum.de/m1638129", pattern="^rsync://")
    """The address of HVNet's per-packet archive."""
    keep_raw: bool = False
    """Keep a per-packet file (about 3 GB) once it is reduced, and a v6 zip once it is unpacked."""

    @property
    def mirror_folder(self) -> Path | None:
        folder = self.mirror or os.environ.get("HOPCAST_MIRROR")
        return Path(folder).expanduser() if folder else None


class Config(Settings):
    """The top of a config file."""

    version: Literal[1] = 1
    """The config format."""
    studies: list[Study] = Field(min_length=1)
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

    def study(self, name: str) -> Study:
        return {study.name: study for study in self.studies}[name]

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        check_unique("study name", (study.name for study in self.studies))
        for study in self.studies:
            if isinstance(study.dataset, BnnetDataset):
                continue
            for name, figure in self.figures:
                wanted = getattr(figure, "targets", None) or ()
                if stray := [target for target in wanted if target not in study.featured_experiment.targets]:
                    raise ValueError(
                        f"figures.{name}.targets: study {study.name} has no target {some(stray)}"
                    )
            if self.figures.hdr.network not in (None, *study.dataset.network_names):
                raise ValueError(f"figures.hdr.network: study {study.name} has no {self.figures.hdr.network}")
        return self
