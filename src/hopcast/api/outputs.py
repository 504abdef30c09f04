"""A command's output files: checked before the work, and written all together or not at all."""

import os
import shutil
import stat
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

from hopcast.base.errors import HopcastError
from hopcast.base.files import expanded, standard_stream

# A pipe or a device whose name has none of these endings gets the format of the first.
TABLE_ENDINGS = (".csv", ".json", ".parquet")
LONG_TABLE_ENDINGS = (".csv", ".parquet")
REPORT_ENDINGS = (".html",)
NETWORK_ENDINGS = (".yaml", ".yml")
SCRIPT_ENDINGS = (".sh",)

Writer = Callable[[Path], object]


class _Output:
    def __init__(self, typed: Path, endings: tuple[str, ...]) -> None:
        self.typed = typed
        path = expanded(typed)
        with self.errors():
            self.is_stream = _is_stream(path)
            self.target = path if self.is_stream else Path(os.path.realpath(path))
            self.existing = _status(self.target)
        self.endings = endings
        self.ending = path.suffix.lower()
        if self.is_stream and self.ending not in endings:
            self.ending = endings[0]

    def check(self) -> None:
        """Refuse an output that could not be written. This leaves nothing on the disk."""
        if self.ending not in self.endings or self.target.is_dir():
            raise HopcastError(
                f"{self.typed}: the output must be a file that ends in {', '.join(self.endings)}"
            )
        with self.errors():
            self._check_writable()

    @contextmanager
    def errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            reason = os.strerror(error.errno).lower() if error.errno else error
            raise HopcastError(f"{self.typed} cannot be written: {reason}") from error

    def _check_writable(self) -> None:
        if self.existing:
            if not (standard_stream(self.target) or os.access(self.target, os.W_OK)):
                raise HopcastError(f"{self.typed} cannot be written: it is read-only")
        elif not (folder := self._nearest_folder()).is_dir():
            raise HopcastError(f"{self.typed} cannot be written: {folder} is a file, and no folder")
        else:
            TemporaryFile(dir=folder).close()

    def _nearest_folder(self) -> Path:
        return next(parent for parent in self.target.parents if parent.exists())

    @property
    def identity(self) -> object:
        """It is the same under any name of one file."""
        return (self.existing.st_dev, self.existing.st_ino) if self.existing else self.target

    def is_file(self, path: Path) -> bool:
        """Whether `path` is this output under any name."""
        other = _status(path)
        return bool(self.existing and other and os.path.samestat(self.existing, other))

    def draft(self, cleanup: ExitStack) -> Path:
        """Return a path in a private folder. That lies on the target's disk if it can, for the rename."""
        folder = self._nearest_folder()
        is_beside = not self.is_stream and os.access(folder, os.W_OK)
        private = TemporaryDirectory(prefix=".hopcast-", dir=folder if is_beside else None)
        return Path(cleanup.enter_context(private), f"draft{self.ending}")

    def make_folders(self, undo: ExitStack) -> None:
        for folder in reversed(self.target.parents):
            if not folder.exists():
                folder.mkdir(exist_ok=True)
                undo.callback(_remove_if_empty, folder)

    def send(self, draft: Path) -> None:
        """Copy the draft into a stream. As with the printed table, its reader may stop early."""
        descriptor = standard_stream(self.target)
        with (
            suppress(BrokenPipeError),
            draft.open("rb") as source,
            open(descriptor, "wb", closefd=False) if descriptor else self.target.open("ab") as stream,
        ):
            shutil.copyfileobj(source, stream)

    def put_in_place(self, draft: Path) -> None:
        """Rename the draft. A file that a rename would harm, or cannot replace, is written over instead."""
        if not self.existing:
            draft.replace(self.target)
            return
        if self.existing.st_nlink == 1:
            with suppress(OSError):  # such as another user's file, or one that is mounted into a container
                os.chown(draft, self.existing.st_uid, self.existing.st_gid)
                draft.chmod(stat.S_IMODE(self.existing.st_mode))
                draft.replace(self.target)
                return
        shutil.copyfile(draft, self.target)


def _status(path: Path) -> os.stat_result | None:
    try:
        return path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return None


def _is_stream(path: Path) -> bool:
    """Whether it is a pipe, a device, or a file that the shell has opened, as /dev/stdout may be."""
    if not path.exists() or path.is_dir():
        return False
    is_descriptor = path.parent.resolve() == Path("/dev/fd").resolve()
    return not path.is_file() or is_descriptor or bool(standard_stream(path))


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


class Outputs:
    """The outputs of one command, each under the name of its option."""

    def __init__(self, inputs: Iterable[Path | None], **given: tuple[Path | None, tuple[str, ...]]) -> None:
        """Check them. Each option has its path, or None, and the endings that the path may have."""
        self._outputs = {name: _Output(path, endings) for name, (path, endings) in given.items() if path}
        self._early_drafts: dict[_Output, Path] = {}
        self.protect(inputs)
        for output in self._outputs.values():
            output.check()
        self._check_apart()

    def _check_apart(self) -> None:
        kept = {name: each for name, each in self._outputs.items() if not each.is_file(Path(os.devnull))}
        by_file: dict[object, str] = {}
        for name, output in kept.items():
            if (first := by_file.setdefault(output.identity, name)) != name:
                raise HopcastError(f"--{first} and --{name} name the same file")
        by_target = {output.target: name for name, output in kept.items()}
        for name, output in kept.items():
            if folder := next((each for each in output.target.parents if each in by_target), None):
                raise HopcastError(f"--{by_target[folder]} names a file, which --{name} needs as its folder")

    def protect(self, inputs: Iterable[Path | None]) -> None:
        """Refuse an output that is one of the `inputs`. They are looked at only if an output exists."""
        if not any(output.existing for output in self._outputs.values()):
            return
        for path in filter(None, inputs):
            for output in self._outputs.values():
                if output.is_file(path):
                    known_as = "" if path == output.typed else f" ({path})"
                    raise HopcastError(f"{output.typed} is an input{known_as}, and would be overwritten")

    def is_stream(self, name: str) -> bool:
        return name in self._outputs and self._outputs[name].is_stream

    @contextmanager
    def early_draft(self, name: str) -> Iterator[Path | None]:
        """Yield a path to write this option's output to during the work, or None if it was not given.

        It needs no writer then: a `write` within the block publishes it along with the others.
        """
        if not (output := self._outputs.get(name)):
            yield None
            return
        with ExitStack() as cleanup, output.errors():
            self._early_drafts[output] = output.draft(cleanup)
            yield self._early_drafts[output]

    def write(self, **writers: Writer) -> None:
        """Call the writer of each option that was given. No output changes until all have succeeded."""
        with ExitStack() as cleanup:
            drafts = dict(self._early_drafts)
            for name, output in self._outputs.items():
                if output not in drafts:
                    with output.errors():
                        drafts[output] = output.draft(cleanup)
                        writers[name](drafts[output])
            _publish(drafts)


def _publish(drafts: Mapping[_Output, Path]) -> None:
    """What may still fail comes first: making folders, and then writing to streams."""
    with ExitStack() as undo:
        for output in drafts:
            with output.errors():
                output.make_folders(undo)
        for output in sorted(drafts, key=lambda output: not output.is_stream):
            with output.errors():
                if output.is_stream:
                    output.send(drafts[output])
                else:
                    output.put_in_place(drafts[output])
        undo.pop_all()
