"""Public files, pinned by checksum."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

DOWNLOADS = "results/downloads"
RAW_HVNET = f"{DOWNLOADS}/hvnet/{{network}}.parquet"


@dataclass(frozen=True)
class Source:
    name: str
    """Its folder in a mirror and under results/downloads."""
    address: str
    checksums: Path
    """As sha256sum writes them, with paths below the address."""

    @cached_property
    def sha256(self) -> dict[str, str]:
        lines = self.checksums.read_text(encoding="ascii").splitlines()
        return {path: checksum for checksum, path in map(str.split, lines)}

    @property
    def folder(self) -> str:
        return f"{DOWNLOADS}/{self.name}"

    @property
    def files(self) -> list[str]:
        return [f"{self.folder}/{path}" for path in self.sha256]

    @property
    def pin(self) -> dict[str, object]:
        return {"address": self.address, "sha256": self.sha256}


@dataclass(frozen=True)
class ZipSource:
    name: str
    address: str
    md5: str

    @property
    def folder(self) -> str:
        return f"{DOWNLOADS}/{self.name}/unpacked"

    @property
    def pin(self) -> dict[str, object]:
        return {"address": self.address, "md5": self.md5}


def _on_github(name: str, repository: str, commit: str) -> Source:
    checksums = Path(__file__).with_name(f"public_files.{name}.sha256")
    return Source(name, f"https://raw.githubusercontent.com/{repository}/{commit}", checksums)


SIM2HW = _on_github("sim2hw", "tumi8/sim2hw-gnnet-paper", "610172c0f025142ea3942ddba175ae5541bff846")
# A third party's copy of 25 of the challenge's scenarios.
ROUTERS = _on_github("gnnet-2023", "kowaleuro/GNN", "63622f57640d7654753fcbf044d2cd6f8fb9ed53")
# Runs of DCTCP transfers in ns-3, for benchmarks/against_m3.py.
M3 = _on_github("m3", "netiken/m3", "894cd492c38a2f8ae713381493c1ffea030db80d")
BNNET_SAMPLES = {
    name: _on_github(name, "BNN-UPC/GNNetworkingChallenge", commit)
    for name, commit in {
        "gnnet-2020": "812ff5307f1ab4335743be575ee85013ab3a1c16",
        "gnnet-2021": "99d896afedd50405b23153ccc9e5625684b88dd9",
        "gnnet-2022": "e2542e90a93dc744fe16721cd62c03e80fef002d",
    }.items()
}
BNNET_ZIPS = {
    name: ZipSource(name, f"https://bnn.upc.edu/download/dataset-{name}/", md5)
    for name, md5 in {
        "v6-traffic-models": "3817fc4ba95c41375de073802b4c84f8",
        "v6-scheduling": "29d81c60d25a7495b365c9bf6939333b",
        "v6-scalability": "4c60b67c0a91bee0b3160e182ad313b0",
        "v6-all-mixed": "00c766ff01aeca21e2e1b2b9bcf18868",
        "v6-fat-tree-16": "a1a14d78e1a0a887a6e0420e26dffc96",
        "v6-fat-tree-64": "14b732ed70b33f7adb87b2da47bffa7a",
        "v6-fat-tree-128": "6116bdb8a6f54b9b9bb92de1b429405d",
    }.items()
}
BNNET_SOURCES: dict[str, Source | ZipSource] = {**BNNET_SAMPLES, **BNNET_ZIPS, ROUTERS.name: ROUTERS}
