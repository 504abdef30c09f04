"""Values that hold long arrays. A network is compared and hashed often, so they keep a digest."""

import hashlib
from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

from numpy.typing import NDArray


class ByContent(ABC):
    @abstractmethod
    def _arrays(self) -> tuple[NDArray[Any], ...]: ...

    @cached_property
    def _digest(self) -> bytes:
        return hashlib.sha256(b"".join(array.tobytes() for array in self._arrays())).digest()

    def __hash__(self) -> int:
        return hash(self._digest)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and self._digest == other._digest
