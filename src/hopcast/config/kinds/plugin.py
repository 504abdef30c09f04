"""The settings of a model in the user's own file."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, JsonValue

from hopcast.base.own_code import source_files
from hopcast.config.kinds.shared import LossKind, ScaledTargets, ScalingMethod
from hopcast.config.search import DEFAULT_SPACE
from hopcast.tables.statistics import ANY_TARGETS
from hopcast.tables.transfer_statistics import TRANSFER_STATISTICS

_OWN = "settings."


class Plugin(ScaledTargets):
    """A torch module or an estimator in a file of your own; see docs/own-model.md."""

    predicts = ANY_TARGETS
    can_be_exported = True
    default_space = {"learning_rate": DEFAULT_SPACE["learning_rate"]}  # noqa: RUF012 (a ClassVar)
    kind: Literal["plugin"]
    scaling: ScalingMethod = "log-robust"
    loss: LossKind = "huber"
    file: str = Field(min_length=1)
    """The Python file that defines `Model`."""
    settings: dict[str, JsonValue] = Field(default={})
    """Keyword arguments for `Model`. A `sweep` or a `search` names them as `<key>` or `settings.<key>`."""
    simulation_input: bool = True
    """Whether the model sees the simulated statistics."""
    bounds_input: bool = True
    """Whether it sees the TFA and SFA bounds. Transfers have none."""

    @property
    def plugin_file(self) -> Path:
        return Path(self.file).expanduser()

    @property
    def own_files(self) -> list[Path]:
        return source_files(self.plugin_file) if self.plugin_file.is_file() else [self.plugin_file]

    @property
    def learns_transfers(self) -> bool:
        """Whether its inputs are those of transfers, and not those of packets."""
        return not set(self.targets or ()).isdisjoint(TRANSFER_STATISTICS)

    def on_transfers(self, targets: Sequence[str]) -> Self:
        """With its targets named, which tell it its inputs."""
        return self.model_copy(update={"targets": self.targets or list(targets)})

    def _is_own(self, key: str) -> bool:
        return key in self.settings or key.startswith(_OWN)

    def is_searchable(self, key: str) -> bool:
        return self._is_own(key) or super().is_searchable(key)

    def full_key(self, key: str) -> str:
        return _OWN + key if key in self.settings else key
