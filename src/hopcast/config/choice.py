"""A section of the config whose key `kind` says which settings it has."""

import re
from collections.abc import Mapping
from importlib import import_module
from typing import Annotated, Any, Union

from pydantic import BeforeValidator, Discriminator, Tag

from hopcast.base.errors import did_you_mean
from hopcast.config.section import Settings


def module_of(name: str) -> str:
    """The module of a class that is named below `hopcast`, like 'models.path.sim2hw.Sim2hwModel'."""
    return f"hopcast.{name.rpartition('.')[0]}"


def class_named(name: str) -> Any:
    return getattr(import_module(module_of(name)), name.rpartition(".")[2])


def plain_kind(typed: object) -> str:
    """A kind as the registries spell it: 'nc-gnn' for NC_GNN."""
    return re.sub(r"[\s_]+", "-", str(typed).strip().lower())


def _kind_of(section: Any) -> str:
    return section["kind"] if isinstance(section, dict) else section.kind


def one_of_kinds(classes: Mapping[str, type[Settings]]) -> Any:
    """The type of such a section. A kind may be typed in any case, and may stand for a section by itself."""

    def with_plain_kind(given: Any) -> Any:
        if isinstance(given, Settings):
            return given
        section = given if isinstance(given, dict) else {"kind": given}
        if section.get("kind") is None:
            raise ValueError("the key 'kind' is required")
        kind = plain_kind(section["kind"])
        if kind not in classes:
            raise ValueError(f"there is no kind {section['kind']!r} ({did_you_mean(kind, classes)})")
        return section | {"kind": kind}

    members = tuple(Annotated[settings, Tag(kind)] for kind, settings in classes.items())
    return Annotated[Union[members], Discriminator(_kind_of), BeforeValidator(with_plain_kind)]  # noqa: UP007
