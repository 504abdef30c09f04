"""Public files, pinned by commit and checksum."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Source:
    name: str
    """Its folder in a mirror and under results/downloads."""
    address: str
    sha256: dict[str, str]
    """Each file's checksum, by its path below the address."""


def _on_github(name: str, repository: str, commit: str) -> Source:
    lines = Path(__file__).with_name(f"sources.{name}.sha256").read_text(encoding="ascii").splitlines()
    checksums = {path: checksum for checksum, path in map(str.split, lines)}
    return Source(name, f"https://raw.githubusercontent.com/{repository}/{commit}", checksums)


SIM2HW = _on_github("sim2hw", "tumi8/sim2hw-gnnet-paper", "610172c0f025142ea3942ddba175ae5541bff846")
