"""Where the outside programs are. Changing these settings reruns nothing."""

import os
from pathlib import Path

from pydantic import Field

from hopcast.config.base import Settings


class Omnet(Settings):
    """The OMNeT++ installation. `opp_run` and `opp_scavetool` must be on `PATH`."""

    inet_root: str | None = Field(None, min_length=1)
    """INET's folder. Unless given, `INET_ROOT`."""
    timeout_s: float = Field(86400, gt=0)
    """How long one run may take."""

    @property
    def inet_folder(self) -> Path | None:
        folder = self.inet_root or os.environ.get("INET_ROOT")
        return Path(folder).expanduser() if folder else None
