"""Fetching a source's files from its address or a mirror. A file appears only once its checksum is right.

Snakemake deletes the outputs of a job that fails, so whatever has arrived waits beside them.
"""

import shutil
import zipfile
from pathlib import Path

import requests
from tqdm import tqdm

from hopcast.base.errors import HopcastError
from hopcast.base.files import StrPath, atomic
from hopcast.base.logs import log
from hopcast.config.downloads import Data
from hopcast.datasets.downloads.public_files import Source, ZipSource
from hopcast.datasets.downloads.transfer import PinnedFile, Transfer

ZIP_NAME = "dataset.zip"


def download(source: Source, folder: StrPath, settings: Data) -> None:
    """Fetch its files into `folder`. Until the last one is there, `FOLDER.partial` holds them too."""
    mirror = settings.mirror_folder
    log.info("fetching %d files of %s from %s", len(source.sha256), source.name, mirror or source.address)
    folder = Path(folder).absolute()
    arrived = folder.with_name(f"{folder.name}.partial")
    with (
        requests.Session() as session,
        tqdm(source.sha256.items(), source.name, unit="file", leave=False) as files,
    ):
        for path, checksum in files:
            pinned = PinnedFile(f"{source.address}/{path}", f"{source.name}/{path}", "SHA-256", checksum)
            if mirror:
                original = _in_mirror(pinned, mirror)
            else:
                original = arrived / path
                Transfer(pinned, original, session, settings, folder.parent).complete()
            with atomic(folder / path) as partial:
                shutil.copyfile(original, partial)
    if arrived.exists():
        shutil.rmtree(arrived)


def download_zip(source: ZipSource, folder: Path, settings: Data) -> None:
    """Unpack it into `folder`. The zip lies beside that, so a part that has arrived outlives a failure."""
    pinned = PinnedFile(source.address, f"{source.name}/{ZIP_NAME}", "MD5", source.md5)
    mirror = settings.mirror_folder
    folder.mkdir(parents=True, exist_ok=True)
    if mirror:
        zipped = _in_mirror(pinned, mirror)
    else:
        zipped = folder.with_name(ZIP_NAME)
        with requests.Session() as session:
            Transfer(pinned, zipped, session, settings, folder.parent.parent).complete()
    with zipfile.ZipFile(zipped) as archive:
        needed = sum(member.file_size for member in archive.infolist())
        if needed > shutil.disk_usage(folder).free:
            raise HopcastError(f"unpacking {source.name} needs {needed / 1e9:.1f} GB free in {folder}")
        archive.extractall(folder)  # it keeps every member inside the folder, and makes no links
    if not (settings.keep_raw or mirror):
        zipped.unlink()


def _in_mirror(pinned: PinnedFile, mirror: Path) -> Path:
    if not (file := mirror / pinned.mirror_path).is_file():
        raise HopcastError(f"the mirror has no {file}. Correct or unset HOPCAST_MIRROR and data.mirror.")
    if fault := pinned.fault_of(file):
        raise HopcastError(f"{file} {fault}")
    return file
