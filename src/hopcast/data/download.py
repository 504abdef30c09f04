"""Fetching a source's files from its address or a mirror. A file appears only once its checksum is right."""

import hashlib
import shutil
from pathlib import Path

import requests
from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_exponential
from tqdm import tqdm

from hopcast.config.root import Data
from hopcast.data.sources import Source
from hopcast.errors import HopcastError
from hopcast.files import StrPath, atomic
from hopcast.logs import log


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
            with atomic(Path(folder, path)) as partial:
                if mirror:
                    _copy(mirror / source.name / path, partial, checksum)
                else:
                    _fetch(session, source, path, partial, settings)


def _check(file: Path, checksum: str, origin: object) -> None:
    with file.open("rb") as content:
        found = hashlib.file_digest(content, "sha256").hexdigest()
    if found != checksum:
        raise ChecksumError(f"{origin} is damaged or another file: its SHA-256 is {found}, not {checksum}")


def _copy(original: Path, partial: Path, checksum: str) -> None:
    if not original.is_file():
        raise HopcastError(f"the mirror has no {original}. Correct or unset HOPCAST_MIRROR and data.mirror.")
    shutil.copyfile(original, partial)
    _check(partial, checksum, original)


def _may_pass(error: BaseException) -> bool:
    if isinstance(error, requests.HTTPError) and error.response is not None:
        return error.response.status_code >= 500 or error.response.status_code in (408, 429)
    return isinstance(error, requests.RequestException | ChecksumError)


def _fetch(session: requests.Session, source: Source, path: str, partial: Path, settings: Data) -> None:
    url = f"{source.address}/{path}"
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
        for attempt in attempts:
            with attempt, session.get(url, stream=True, timeout=settings.timeout_s) as response:
                response.raise_for_status()
                with partial.open("wb") as file:
                    file.writelines(response.iter_content(1 << 20))
                _check(partial, source.sha256[path], url)
    except requests.RequestException as error:
        log.info("giving up after: %s", error)
        cause = type(error).__name__ if error.response is None else f"HTTP {error.response.status_code}"
        raise HopcastError(
            f"cannot download {url} ({cause}). Connect to the network, or set HOPCAST_MIRROR "
            f"(or data.mirror in the config) to a folder that holds {source.name}/{path} and the other files."
        ) from None
