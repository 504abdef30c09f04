"""What the models behind a transfer or a fine-tuning learnt from, set against the test networks."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from hopcast.base.files import StrPath
from hopcast.trained.model_file import TrainedModel
from hopcast.training.leaks import Digests, refuse_leaks
from hopcast.training.splits import SPLIT, digests_in


@dataclass(frozen=True)
class Origin:
    """A model that an experiment scores or starts from."""

    file: StrPath
    """The model's own file, or the split of its experiment."""
    name: str
    roles: Sequence[str] = ()
    """In a split, those of the networks that it learns from."""
    plugin: str | None = None

    def seen(self) -> Digests:
        if self.roles:
            return digests_in(SPLIT.read(self.file), *self.roles)
        return TrainedModel.load(self.file, Path(self.plugin) if self.plugin else None).header.seen_digests


def check_origins(origins: Iterable[Origin], split: StrPath) -> str:
    """Raise if one of them learnt from a test network of the split. Return a record of the check."""
    tested = digests_in(SPLIT.read(split), "test")
    record = ""
    for origin in origins:
        seen = origin.seen()
        refuse_leaks(origin.name, seen, tested)
        record += f"{origin.name}: none of its {len(seen)} networks is among the {len(tested)} tested\n"
    return record
