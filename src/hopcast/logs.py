"""The log of one job."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from hopcast.errors import HopcastError
from hopcast.files import StrPath

log = logging.getLogger("hopcast")


@contextmanager
def logged(path: StrPath) -> Iterator[None]:
    """Log the block to a file. A HopcastError ends the process with its message and status 2."""
    logging.basicConfig(filename=path, filemode="w", encoding="utf-8", format="%(asctime)s %(message)s")
    logging.captureWarnings(True)
    log.setLevel(logging.INFO)
    wall_s, cpu_s = time.perf_counter(), time.process_time()
    try:
        yield
    except HopcastError as error:
        log.error("%s", error)
        print(f"\nhopcast: {error}\n", file=sys.stderr)
        raise SystemExit(2) from None
    except Exception:
        log.exception("failed")
        raise
    log.info("done: wall_s=%.2f cpu_s=%.2f", time.perf_counter() - wall_s, time.process_time() - cpu_s)
