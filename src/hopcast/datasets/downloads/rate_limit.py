"""A server's requests to wait, which all download jobs of a workflow honour."""

import math
import sys
import time
from email.utils import mktime_tz, parsedate_tz
from http import HTTPStatus
from pathlib import Path
from urllib.parse import quote, urlsplit

import requests
from tqdm import tqdm

from hopcast.base.errors import HopcastError
from hopcast.base.logs import log

# GitHub asks for a minute, and then for ever longer waits, where its answer names no time.
UNNAMED_WAIT_S = 60
# GitHub's limits are per hour.
LONGEST_WAIT_S = 3700


def _moment_s(date: str) -> float | None:
    """An HTTP date in seconds since 1970. None for other text."""
    parts = parsedate_tz(date)
    return mktime_tz(parts) if parts and 1970 <= parts[0] <= 9999 else None


def _named_wait_s(response: requests.Response) -> float | None:
    """A moment counts from the server's own date, since this machine's clock may differ."""
    headers = response.headers
    now_s = _moment_s(headers.get("Date", "")) or time.time()
    retry_after = headers.get("Retry-After", "").strip()
    if retry_after.replace(".", "", 1).isdecimal():
        return float(retry_after)
    if until_s := _moment_s(retry_after):
        return until_s - now_s
    reset = headers.get("X-RateLimit-Reset", "")
    if headers.get("X-RateLimit-Remaining") == "0" and reset.isdecimal():
        return float(reset) - now_s
    return None


def is_rate_limit(response: requests.Response) -> bool:
    """Whether a failed request came too early. GitHub says so with 403 as well as with 429."""
    if response.status_code == HTTPStatus.FORBIDDEN:
        return "Retry-After" in response.headers or response.headers.get("X-RateLimit-Remaining") == "0"
    if response.status_code >= HTTPStatus.INTERNAL_SERVER_ERROR:
        return _named_wait_s(response) is not None
    return response.status_code == HTTPStatus.TOO_MANY_REQUESTS


class RateLimit:
    """The waits that one server has asked for.

    Each is an empty file in `folder`, whose name ends in its last moment. Other jobs and later runs see it.
    """

    def __init__(self, url: str, folder: Path) -> None:
        self._server = urlsplit(url).netloc
        self._folder = folder
        self._prefix = f".wait-{quote(self._server, safe='')}-until-"
        self._unnamed_wait_s = UNNAMED_WAIT_S

    def note(self, response: requests.Response) -> None:
        """Record the wait that a refusal asks for."""
        wait_s = _named_wait_s(response)
        if wait_s is None:
            wait_s = self._unnamed_wait_s
            self._unnamed_wait_s = min(2 * wait_s, LONGEST_WAIT_S)
        if wait_s > LONGEST_WAIT_S:
            raise HopcastError(
                f"{self._server} limits its requests (HTTP {response.status_code}) and asks for a wait of "
                f"{wait_s / 3600:.1f} hours. Run the command again after that: what has arrived is kept."
            )
        self._folder.mkdir(parents=True, exist_ok=True)
        (self._folder / f"{self._prefix}{math.ceil((time.time() + wait_s) * 1000)}").touch()

    def wait(self) -> None:
        """Return once every wait is over, also one that another job recorded in the meantime."""
        while waits := list(self._folder.glob(f"{self._prefix}*")):
            until_ms = max(int(path.name.removeprefix(self._prefix)) for path in waits)
            if (left_s := until_ms / 1000 - time.time()) > 0:
                message = f"{self._server} limits its requests: waiting {math.ceil(left_s)} s"
                log.info("%s", message)
                tqdm.write(f"hopcast: {message}", file=sys.stderr)
                time.sleep(left_s)
            for path in waits:
                path.unlink(missing_ok=True)
