"""Fetching a source's files from its address or a mirror. A file appears only once its checksum is right."""

import hashlib
import shutil
import zipfile
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path

import requests
from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_exponential
from tqdm import tqdm

from hopcast.config.root import Data
from hopcast.data.sources import Source, ZipSource
from hopcast.errors import HopcastError
from hopcast.files import StrPath, atomic
from hopcast.logs import log

ZIP_NAME = "dataset.zip"


class ChecksumError(HopcastError):
    """A file is not the one that was pinned."""


def download(source: Source, folder: StrPath, settings: Data) -> None:
    mirror = settings.mirror_folder
    log.info("fetching %d files of %s from %s", len(source.sha256), source.name, mirror or source.address)
    with (
        requests.Session() as session,
        tqdm(source.sha256.items(), source.name, unit="file", leave=False) as files,
    ):
        for path, checksum in files:
            wanted = _Wanted(f"{source.address}/{path}", f"{source.name}/{path}", "SHA-256", checksum)
            with atomic(Path(folder, path)) as partial:
                if mirror:
                    shutil.copyfile(wanted.in_mirror(mirror), partial)
                else:
                    _fetch(session, wanted, partial, settings)


def download_zip(source: ZipSource, folder: Path, settings: Data) -> None:
    """Unpack it into `folder`. The zip lies beside that, so a part that has arrived outlives a failure."""
    wanted = _Wanted(source.address, f"{source.name}/{ZIP_NAME}", "MD5", source.md5)
    own = folder.with_name(ZIP_NAME)
    folder.mkdir(parents=True, exist_ok=True)
    if not settings.mirror_folder:
        with requests.Session() as session:
            _fetch(session, wanted, own, settings)
    with zipfile.ZipFile(
        wanted.in_mirror(settings.mirror_folder) if settings.mirror_folder else own
    ) as archive:
        needed = sum(member.file_size for member in archive.infolist())
        if needed > shutil.disk_usage(folder).free:
            raise HopcastError(f"unpacking {source.name} needs {needed / 1e9:.1f} GB free in {folder}")
        archive.extractall(folder)  # it keeps every member inside the folder, and makes no links
    if not (settings.keep_raw or settings.mirror_folder):
        own.unlink()


@dataclass(frozen=True)
class _Wanted:
    url: str
    mirror_path: str
    algorithm: str
    checksum: str

    def check(self, file: Path, origin: object) -> None:
        with file.open("rb") as content:
            found = hashlib.file_digest(content, self.algorithm.replace("-", "").lower()).hexdigest()
        if found != self.checksum:
            raise ChecksumError(
                f"{origin} is damaged or another file: its {self.algorithm} is {found}, not {self.checksum}"
            )

    def in_mirror(self, mirror: Path) -> Path:
        if not (file := mirror / self.mirror_path).is_file():
            raise HopcastError(f"the mirror has no {file}. Correct or unset HOPCAST_MIRROR and data.mirror.")
        self.check(file, file)
        return file


def _may_pass(error: BaseException) -> bool:
    if isinstance(error, requests.HTTPError) and error.response is not None:
        return error.response.status_code >= 500 or error.response.status_code in (408, 429)
    return isinstance(error, requests.RequestException | ChecksumError)


def _complete(session: requests.Session, wanted: _Wanted, partial: Path, timeout_s: float) -> None:
    """Ask for what `partial` still lacks. A server that knows no ranges sends it all."""
    have = partial.stat().st_size if partial.exists() else 0
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={have}-"} if have else {})
    with session.get(wanted.url, headers=headers, stream=True, timeout=timeout_s) as response:
        if response.status_code != HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            response.raise_for_status()
            with partial.open("ab" if response.status_code == HTTPStatus.PARTIAL_CONTENT else "wb") as file:
                file.writelines(response.iter_content(1 << 16))
    try:
        wanted.check(partial, wanted.url)
    except ChecksumError:
        partial.unlink()
        raise


def _fetch(session: requests.Session, wanted: _Wanted, partial: Path, settings: Data) -> None:
    attempts = Retrying(
        retry=retry_if_exception(_may_pass),
        stop=stop_after_attempt(settings.attempts),
        wait=wait_exponential(multiplier=0.5, max=30),
        before_sleep=lambda state: log.info(
            "trying again after: %s", state.outcome and state.outcome.exception()
        ),
        reraise=True,
    )
    try:
        attempts(_complete, session, wanted, partial, settings.timeout_s)
    except requests.RequestException as error:
        log.info("giving up after: %s", error)
        cause = type(error).__name__ if error.response is None else f"HTTP {error.response.status_code}"
        raise HopcastError(
            f"cannot download {wanted.url} ({cause}). Connect to the network, or set HOPCAST_MIRROR "
            f"(or data.mirror in the config) to a folder that holds {wanted.mirror_path} and the other files."
        ) from None
