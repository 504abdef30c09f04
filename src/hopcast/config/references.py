"""Parts of other config files: `split: {$ref: hvnet.yaml#hvnet.paper-split.split}`.

The path after `#` is written like that of `--config set=`. Keys beside `$ref` replace the taken ones.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hopcast.base.errors import HopcastError, named
from hopcast.config.files import PIPELINE, read_config
from hopcast.config.overrides import NAMED_LISTS, name_of

KEY = "$ref"
_SECTIONS = ("studies", "scorecard")
_EXAMPLE = "write it like {$ref: config/hvnet.yaml#hvnet.paper-split.split}"


@dataclass(frozen=True)
class _Reference:
    text: str
    file: Path
    steps: tuple[str, ...]


def resolved(config: Mapping[str, Any], files: Mapping[Path, Any]) -> dict[str, Any]:
    """Return a copy of the config with each `$ref` replaced by what it names.

    `files` has the contents of the files that the config was merged from. A reference is relative to the
    file that has it, and to the working folder if it comes from the command line.
    """
    try:
        # Jobs read some of the other sections from Snakemake's own config, which keeps its references.
        if any(_texts({key: value for key, value in config.items() if key not in _SECTIONS})):
            raise HopcastError(
                f"{KEY} works only below studies and scorecard. For the rest, give both files to --configfile"
            )
        folders = {text: path.parent for path, contents in files.items() for text in _texts(contents)}
        return dict(_Resolver().expanded(_parsed(config, Path(), folders)))
    except RecursionError:
        raise HopcastError(f"the config contains itself, through {KEY} or a YAML anchor") from None


def _texts(value: Any) -> Iterator[str]:
    """Yield the text of each reference below a value."""
    if isinstance(value, Mapping):
        if KEY in value:
            yield str(value[KEY])
        value = list(value.values())
    if isinstance(value, list):
        for entry in value:
            yield from _texts(entry)


def _parsed(value: Any, folder: Path, folders: Mapping[str, Path]) -> Any:
    """Return a copy whose references know their files. `folders` has those that do not start in `folder`."""
    if isinstance(value, list):
        return [_parsed(entry, folder, folders) for entry in value]
    if not isinstance(value, Mapping):
        return value
    section = {key: _parsed(entry, folder, folders) for key, entry in value.items()}
    if KEY in section:
        text = str(value[KEY])
        section[KEY] = _reference(text, folders.get(text, folder))
    return section


def _reference(text: str, folder: Path) -> _Reference:
    name, _, path = text.rpartition("#")
    if not name or not path:
        raise HopcastError(f"{KEY} {text}: it needs a file, a # and a path, with no space: {_EXAMPLE}")
    for file in (folder / name, PIPELINE / name):
        if file.is_file():
            return _Reference(text, file, tuple(path.split(".")))
    raise HopcastError(f"{KEY} {text}: there is no file {folder / name}")


def _is_reference(value: Any) -> bool:
    return isinstance(value, dict) and KEY in value


def _name_of(entry: Any) -> str:
    """Return the name of a study, an experiment or a model, without following its reference."""
    if _is_reference(entry) and "name" not in entry:
        return str(entry[KEY].steps[-1])
    return name_of(entry)


class _Resolver:
    """Follows references, and reads each file once."""

    def __init__(self) -> None:
        self._contents: dict[Path, Any] = {}

    def expanded(self, value: Any) -> Any:
        value = self._followed(value)
        if isinstance(value, list):
            return [self.expanded(entry) for entry in value]
        if isinstance(value, dict):
            return {key: self.expanded(entry) for key, entry in value.items()}
        return value

    def _followed(self, value: Any) -> Any:
        """Return what a reference names, or else the value itself. References further down stay."""
        if not _is_reference(value):
            return value
        reference: _Reference = value[KEY]
        taken = self._read(reference.file)
        for step in reference.steps:
            taken = self._followed(named(step, self._parts(taken), f"{KEY} {reference.text}: there is no"))
        own = {key: entry for key, entry in value.items() if key != KEY}
        if own and not isinstance(taken, dict):
            raise HopcastError(f"{KEY} {reference.text}: it names no section, so no key can stand beside it")
        return taken | own if own else taken

    def _read(self, file: Path) -> Any:
        if file not in self._contents:
            self._contents[file] = _parsed(read_config(file), file.parent, {})
        return self._contents[file]

    def _parts(self, value: Any) -> dict[str, Any]:
        """Return all that the next step of a path can name: keys, and the named entries of lists."""
        if isinstance(value, list):
            return {_name_of(entry): entry for entry in value}
        if not isinstance(value, dict):
            return {}
        parts: dict[str, Any] = {}
        for key in NAMED_LISTS:
            parts |= self._parts(self._followed(value.get(key)))
        return parts | {str(key): entry for key, entry in value.items()}
