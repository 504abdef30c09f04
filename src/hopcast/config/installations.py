"""Where the outside programs are. Changing these settings reruns nothing."""

import os
from pathlib import Path

from pydantic import Field

from hopcast.config.section import Settings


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


class Dnc(Settings):
    """The DiscoDNC installation. A JDK's `java` must be on `PATH`."""

    class_path: str | None = Field(None, min_length=1)
    """The class path of DNC, NumBackend and commons-math3. Unless given, it is `HOPCAST_DNC_CLASSPATH`."""
    timeout_s: float = Field(3600, gt=0)
    """How long one JVM may take."""

    @property
    def resolved_class_path(self) -> str:
        entries = (self.class_path or os.environ.get("HOPCAST_DNC_CLASSPATH", "")).split(os.pathsep)
        return os.pathsep.join(str(Path(entry).expanduser()) for entry in entries if entry)
