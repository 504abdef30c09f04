"""The state of an unfinished training, so that a killed job goes on where it was."""

import copy
import glob
import hashlib
import json
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from hopcast.base.files import StrPath, atomic


class Checkpoint:
    """The file of a training's state. Only a run with the same `settings` and `inputs` takes it up."""

    def __init__(self, path: StrPath, settings: Any, inputs: Iterable[StrPath], every_s: float) -> None:
        files = [(str(file), Path(file).stat().st_size, Path(file).stat().st_mtime_ns) for file in inputs]
        self._key = hashlib.sha256(json.dumps([settings, files], sort_keys=True).encode()).hexdigest()
        self._path = Path(path)
        self._every_s = every_s
        self._saved_s = time.monotonic()

    def of_member(self, number: int) -> "Checkpoint":
        member = copy.copy(self)
        member._path = self._path.with_name(f"{self._path.name}.{number}")
        return member

    def remove(self) -> None:
        for path in self._path.parent.glob(f"{glob.escape(self._path.name)}*"):
            path.unlink()

    def load(self) -> dict[str, Any] | None:
        if not self._path.exists():
            return None
        import torch  # it takes seconds to load, and a baseline's job needs none

        stored = torch.load(self._path, "cpu", weights_only=True)
        return stored["state"] if stored["key"] == self._key else None

    @property
    def is_due(self) -> bool:
        return time.monotonic() - self._saved_s >= self._every_s

    def offer(self, state: dict[str, Any]) -> None:
        """Save the state, unless one was saved a moment ago."""
        if self.is_due:
            import torch

            with atomic(self._path) as partial, partial.open("wb") as file:
                torch.save({"key": self._key, "state": state}, file)
            self._saved_s = time.monotonic()
