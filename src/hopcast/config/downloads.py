"""Where downloads come from."""

import os
from pathlib import Path

from pydantic import Field

from hopcast.config.section import Settings


class Data(Settings):
    """Downloads. Changing these settings repeats none."""

    mirror: str | None = Field(None, min_length=1)
    """A folder that holds `NAME/PATH` for each download. Unless given, `HOPCAST_MIRROR`, if that is set."""
    attempts: int = Field(4, ge=1, le=20)
    """Tries in a row that may bring nothing new, with a growing pause between them."""
    timeout_s: float = Field(30, gt=0)
    """How long a server may stay silent."""

    hvnet_archive: str = Field("rsync://m1638129@dataserv.ub.tum.de/m1638129", pattern="^rsync://")
    """The address of HVNet's per-packet archive."""
    keep_raw: bool = False
    """Keep a per-packet file (about 3 GB) once it is reduced, and a v6 zip once it is unpacked."""

    @property
    def mirror_folder(self) -> Path | None:
        folder = self.mirror or os.environ.get("HOPCAST_MIRROR")
        return Path(folder).expanduser() if folder else None
