"""Settings from the command line: `--config set="hvnet.paper-split.sim2hw.epochs=5; hvnet.simulate.seed=1"`.

A path starts with a study's name, and takes an experiment or a model by its name too.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import yaml

from hopcast.base.errors import HopcastError, did_you_mean
from hopcast.config.choice import plain_kind

KEY = "set"
# The list of named sections that a study and an experiment have. A path need not mention it.
NAMED_LISTS = ("studies", "experiments", "models")
_EXAMPLE = 'write it as --config set="example.simulate.duration_s=10"'


def overridden(config: Mapping[str, Any]) -> dict[str, Any]:
    """A copy of the config, in which the assignments under `set` are carried out."""
    result = {key: value for key, value in config.items() if key != KEY}
    assignments = config.get(KEY, "")
    if not isinstance(assignments, str):
        raise HopcastError(f"set takes one key at a time, and no {{key: value}}: {_EXAMPLE}")
    for assignment in filter(str.strip, assignments.split(";")):
        path, equals, text = (part.strip() for part in assignment.partition("="))
        if not equals or "." not in path:
            raise HopcastError(f"set: {assignment.strip()!r} names no setting of a study: {_EXAMPLE}")
        try:
            result = _assigned(result, [NAMED_LISTS[0], *path.split(".")], yaml.safe_load(text))
        except yaml.YAMLError:
            raise HopcastError(f"set {path}: {text!r} is not a value that YAML can read") from None
        except LookupError as error:
            raise HopcastError(f"set {path}: {error.args[0]}") from None
    return result


def _as_section(entry: Any) -> dict[str, Any]:
    return entry if isinstance(entry, dict) else {"kind": entry}


def name_of(entry: Any) -> str:
    """Return the name of a study, an experiment or a model that is not yet validated."""
    section = _as_section(entry)
    return str(section["name"]) if "name" in section else plain_kind(section.get("kind"))


def _names(entries: Any) -> list[str]:
    return [name_of(entry) for entry in entries] if isinstance(entries, list) else []


def _assigned(section: Any, path: Sequence[str], value: Any) -> Any:
    """The section with the value at that path. It is copied, since YAML's anchors share sections."""
    if not path:
        return value
    step, *rest = path
    if isinstance(section, list):
        names = _names(section)
        if step not in names:
            raise LookupError(f"the config lists no {step!r} ({did_you_mean(step, names)})")
        index = names.index(step)
        return [*section[:index], _assigned(_as_section(section[index]), rest, value), *section[index + 1 :]]
    keys = {} if section is None else _as_section(section)
    for key in NAMED_LISTS:
        if rest and step not in keys and step in _names(keys.get(key)):
            return keys | {key: _assigned(keys[key], path, value)}
    return keys | {step: _assigned(keys.get(step), rest, value)}
