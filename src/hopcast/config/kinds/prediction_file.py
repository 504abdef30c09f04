"""The settings of predictions that outside code made."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from hopcast.config.kinds.shared import ModelSettings
from hopcast.tables.statistics import ANY_TARGETS


class PredictionFile(ModelSettings):
    """A table that your own code made on the experiment's split; see docs/own-model.md."""

    predicts = ANY_TARGETS
    detail = "description"
    is_baseline = False
    has_model_file = False
    has_intervals = True
    kind: Literal["predictions"]
    file: str = Field(min_length=1)
    """Parquet or CSV with `network`, `flow`, `target`, `predicted`; perhaps `seed`, `lower`, `upper`."""

    @property
    def own_files(self) -> list[Path]:
        return [Path(self.file).expanduser()]
