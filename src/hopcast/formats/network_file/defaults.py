"""A network file's defaults: filling them in, and refusing those that count nowhere."""

from collections.abc import Iterable, Mapping
from typing import TypeVar

from hopcast.formats.network_file.document import Document, Place
from hopcast.formats.network_file.entry import Entry

E = TypeVar("E", bound=Entry)


def with_defaults(entry: E, *defaults: Entry) -> E:
    """Of several defaults, the first that has a key counts. Keys that the entry cannot have are left out."""
    inherited = {
        name: getattr(each, name)
        for each in reversed(defaults)
        for name in each.model_fields_set - entry.model_fields_set
        if name in type(entry).model_fields
    }
    return entry.model_copy(update=inherited) if inherited else entry


def check_defaults_fit(
    document: Document, what: str, defaults: Entry, unfit_keys: Iterable[Mapping[str, str]], place: Place = ()
) -> None:
    """Refuse a default that would count nowhere. `unfit_keys` has what each entry cannot take.

    `place` is where the defaults stand, if not under `defaults`.
    """
    first, *others = unfit_keys
    for key, reason in first.items():
        is_stated = defaults.states(key) and not (what == "flow" and key in document.supplied_defaults)
        if is_stated and all(key in other for other in others):
            with document.blaming(*(place or ("defaults", what)), key):
                raise ValueError(f"this default fits no {what}, so it would count nowhere ({reason})")
