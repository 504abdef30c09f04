"""The checksums of a job's files."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from hopcast.base.files import StrPath, atomic


def sha256_of(path: StrPath) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_checksums(files: Iterable[StrPath], path: StrPath) -> None:
    """List files that lie beside `path`, as `sha256sum` does."""
    lines = [f"{sha256_of(file)}  {Path(file).name}\n" for file in files]
    with atomic(path) as partial:
        partial.write_text("".join(lines), encoding="utf-8")
