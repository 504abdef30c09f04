"""The keys that the schedulers and the traffic models declare, as fields of the file's entries."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Annotated, Any, Literal, TypeVar, cast

from pydantic import BaseModel, BeforeValidator, Field, create_model

from hopcast.base import units
from hopcast.formats.network_file.transfer_sizes import TransferSizes
from hopcast.formats.network_file.values import NUMBER, WITH_UNIT, Text, as_word, between
from hopcast.network.keys import REQUIRED, Key, Number, Sizes, Word

Model = TypeVar("Model", bound=BaseModel)


def one_of(words: Iterable[str]) -> Any:
    """The type of a key that takes one of these words, in any case."""
    return Annotated[Literal[tuple(words)], BeforeValidator(as_word)]


def _type_of(key: Key) -> Any:
    match key.value:
        case Number(parse, least, most):
            return Annotated[
                float, between(parse, least, most), NUMBER if parse is units.number else WITH_UNIT
            ]
        case Word(choices):
            return one_of(choices)
        case Sizes():
            return TransferSizes
    return Text


def with_keys(
    keys_by_kind: Mapping[str, Iterable[Key]], **own_types: Any
) -> Callable[[type[Model]], type[Model]]:
    """A decorator that gives an entry an optional field for each of these keys.

    `own_types` are for the keys that a file may write in more ways than their kind declares.
    """
    types = {}
    kinds: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))  # by name and meaning
    for kind, keys in keys_by_kind.items():
        for key in keys:
            types[key.name] = own_types.get(key.name) or _type_of(key)
            kinds[key.name][key.meaning].append(kind)
    fields: dict[str, Any] = {}
    for name, meanings in kinds.items():
        description = " ".join(f"{', '.join(own)}: {meaning}" for meaning, own in meanings.items())
        fields[name] = (types[name] | None, Field(None, description=description))

    def decorate(entry: type[Model]) -> type[Model]:
        if taken := fields.keys() & entry.model_fields.keys():
            raise TypeError(f"a kind declares the key {min(taken)}, which the network file has already")
        return cast(type[Model], create_model(entry.__name__, __base__=entry, **fields))

    return decorate


def settings_of(entry: BaseModel, keys: Iterable[Key]) -> dict[str, Any]:
    """By `field`, the value that an entry gives each of these keys, or its default."""
    settings = {}
    for key in keys:
        value = getattr(entry, key.name)
        if value is None and key.default is REQUIRED:
            raise ValueError(f"{key.name} is missing")
        if key.field:
            settings[key.field] = key.default if value is None else value
    return settings
