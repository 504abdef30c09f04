"""A mapping of a file, which refuses the keys that it does not know."""

import difflib
from collections.abc import Mapping
from functools import cache
from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict, model_validator

from hopcast.formats.network_file.not_modelled import check_modelled


class Entry(BaseModel):
    # A validator is built at its first use. A default entry comes from `model_construct`, which needs none.
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)
    misplaced: ClassVar[Mapping[str, str]] = {}
    """Keys that people look for here, each with where it goes."""
    known_as: ClassVar[Mapping[str, str]] = {}
    """Other tools' words for its keys, each with what to write."""

    @classmethod
    @cache
    def _keys(cls) -> list[str]:
        return [field.alias or name for name, field in cls.model_fields.items()]

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        known = cls._keys()
        for key, value in given.items():
            if key in known:
                continue
            if value == "" and key[:1].isdigit():
                raise ValueError(f"a comma splits the value before {key!r}: write numbers without a comma")
            check_modelled(key)
            if key in cls.misplaced:
                raise ValueError(f"{key} does not go here, but {cls.misplaced[key]}")
            if key.lower() in cls.known_as:
                raise ValueError(f"unknown key {key!r} (write {cls.known_as[key.lower()]})")
            close = difflib.get_close_matches(key.lower(), known, n=1)
            hint = f"did you mean {close[0]}?" if close else f"known here: {', '.join(known)}"
            raise ValueError(f"unknown key {key!r} ({hint})")
        return given

    def states(self, key: str) -> bool:
        """Whether it asks for something by this key. `split: false` and `gates: none` ask for nothing."""
        value = getattr(self, key) if key in self.model_fields_set else None
        return value is not None and value is not False and value != []

    def refuse(self, reasons: Mapping[str, str]) -> None:
        """Raise the reason of the first of these keys that it states."""
        for key, reason in reasons.items():
            if self.states(key):
                raise ValueError(reason)
