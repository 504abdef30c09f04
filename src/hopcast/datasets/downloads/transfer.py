"""One pinned file over HTTP. It resumes, and no wrong answer takes the place of a part that has arrived."""

import hashlib
import os
import re
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path

import requests
import urllib3

from hopcast.base.errors import HopcastError
from hopcast.base.files import atomic
from hopcast.base.logs import log
from hopcast.config.downloads import Data
from hopcast.datasets.downloads.attempts import PassingError, arrived_bytes, keep_trying
from hopcast.datasets.downloads.rate_limit import RateLimit, is_rate_limit

CHUNK_BYTES = 1 << 16
_NETWORK_ERRORS = (requests.RequestException, urllib3.exceptions.HTTPError)


@dataclass(frozen=True)
class PinnedFile:
    url: str
    mirror_path: str
    algorithm: str
    checksum: str

    def fault_of(self, file: Path) -> str | None:
        """What tells `file` from the pinned one. None if they are the same."""
        with file.open("rb") as content:
            found = hashlib.file_digest(content, self.algorithm.replace("-", "").lower()).hexdigest()
        if found == self.checksum:
            return None
        return f"is damaged or another file: its {self.algorithm} is {found}, not {self.checksum}"


def _is_web_page(response: requests.Response) -> bool:
    return "html" in response.headers.get("Content-Type", "").lower()


def _append(response: requests.Response, path: Path) -> None:
    """Unlike `iter_content`, this keeps every byte that came before a connection broke."""
    with path.open("ab") as file:
        while chunk := response.raw.read1(CHUNK_BYTES, decode_content=True):
            file.write(chunk)


class Transfer:
    """The download of `pinned` into `part`. Jobs with the same `shared_folder` share a server's waits."""

    def __init__(
        self, pinned: PinnedFile, part: Path, session: requests.Session, settings: Data, shared_folder: Path
    ) -> None:
        self._pinned = pinned
        self._part = part
        self._session = session
        self._settings = settings
        self._rate_limit = RateLimit(pinned.url, shared_folder)

    def complete(self) -> None:
        """Make the part the whole file, with the right checksum."""
        if self._part.exists() and not self._pinned.fault_of(self._part):
            return
        self._part.parent.mkdir(parents=True, exist_ok=True)
        try:
            keep_trying(self._attempt, self._settings.attempts, self._part)
        except PassingError as error:
            raise self._failure(str(error)) from None

    def _failure(self, cause: str) -> HopcastError:
        return HopcastError(
            f"cannot download {self._pinned.url} ({cause}). What has arrived is kept for the next run. "
            "Connect to the network or try later, or set HOPCAST_MIRROR (or data.mirror in the config) "
            f"to a folder that holds {self._pinned.mirror_path} and the other files."
        )

    def _attempt(self) -> None:
        have = arrived_bytes(self._part)
        try:
            with self._get(have) as response:
                if response.status_code == HTTPStatus.OK:
                    self._take_whole(response, replaces_part=have == 0)
                    return
                has_rest = response.status_code == HTTPStatus.PARTIAL_CONTENT
                if has_rest and self._take_rest(response, have):
                    return
            # The part is too long, or does not make the file together with its rest. Start over.
            with self._get(0) as response:
                announced = response.raw.length_remaining or 0
                self._take_whole(response, replaces_part=has_rest and announced > have)
        except _NETWORK_ERRORS as error:
            log.info("%s", error)
            raise PassingError(type(error).__name__) from None

    def _get(self, first_byte: int) -> requests.Response:
        """An answer with content, or one that says that the file ends before `first_byte`."""
        self._rate_limit.wait()
        headers = {"Accept-Encoding": "identity"}
        expected = [HTTPStatus.OK]
        if first_byte:
            headers["Range"] = f"bytes={first_byte}-"
            expected += [HTTPStatus.PARTIAL_CONTENT, HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE]
        response = self._session.get(
            self._pinned.url, headers=headers, stream=True, timeout=self._settings.timeout_s
        )
        status = response.status_code
        if status in expected:
            return response
        response.close()
        if is_rate_limit(response):
            self._rate_limit.note(response)
            raise PassingError(f"HTTP {status}: the server limits its requests")
        is_client_error = HTTPStatus.BAD_REQUEST <= status < HTTPStatus.INTERNAL_SERVER_ERROR
        if is_client_error and status != HTTPStatus.REQUEST_TIMEOUT:
            raise self._failure(f"HTTP {status}")
        raise PassingError(f"HTTP {status}")

    def _take_whole(self, response: requests.Response, replaces_part: bool) -> None:
        """Read an answer that starts at the first byte.

        With `replaces_part`, it is the new part from now on, unless it is a web page.
        Any other answer is written aside, and counts only if it is the whole file.
        """
        if replaces_part and not _is_web_page(response):
            self._part.unlink(missing_ok=True)
            _append(response, self._part)
            if fault := self._pinned.fault_of(self._part):
                self._part.unlink()
                raise PassingError(f"what it sent {fault}")
            return
        with atomic(self._part) as aside:
            _append(response, aside)
            if fault := self._pinned.fault_of(aside):
                raise PassingError(
                    "it sent a web page" if _is_web_page(response) else f"what it sent {fault}"
                )

    def _take_rest(self, response: requests.Response, have: int) -> bool:
        """Append an answer to a Range request. If the file is then wrong, undo that and return False."""
        stated = re.fullmatch(r"bytes (\d+)-\d+/(\d+)", response.headers.get("Content-Range", ""))
        if _is_web_page(response) or (stated and int(stated[1]) != have):
            raise PassingError("it sent something else than the rest of the file")
        _append(response, self._part)
        if stated and arrived_bytes(self._part) < int(stated[2]):
            raise PassingError("it sent only a piece of the rest")
        if self._pinned.fault_of(self._part):
            os.truncate(self._part, have)
            return False
        return True
