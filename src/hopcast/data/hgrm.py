"""HdrHistogram's percentile listing (.hgrm). The file does not state its unit."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from hopcast.errors import HopcastError
from hopcast.files import StrPath
from hopcast.statistics import QUANTILES

MAX_FILE_BYTES = 20_000_000
# Java writes the numbers in the machine's locale.
_NUMBER = r"\d+(?:[.,]\d+)?"


def _listing(path: Path) -> tuple[np.ndarray, str]:
    """[rows, (value, quantile, count)], and the whole text."""
    if path.stat().st_size > MAX_FILE_BYTES:
        raise HopcastError(f"{path} is over the limit of {MAX_FILE_BYTES // 10**6} MB")
    text, rows = path.read_text(encoding="utf-8-sig", errors="replace"), []
    for number, line in enumerate(text.splitlines(), 1):
        if match := re.fullmatch(rf"\s*({_NUMBER})\s+({_NUMBER})\s+(\d+)(\s+\S+)?\s*", line):
            rows.append([float(cell.replace(",", ".")) for cell in match.groups()[:3]])
        elif rows and line.strip() and not line.lstrip().startswith("#"):
            raise HopcastError(f"{path}, line {number}: this is not a value, a percentile and a count")
    table = np.array(rows).reshape(-1, 3)
    if not rows or table[-1, 1] != 1 or (np.diff(table, axis=0) < 0).any() or not 0 < table[-1, 2] < 2**53:
        raise HopcastError(f"{path} is not one whole .hgrm listing, whose rows rise to the percentile 1.0")
    return table, text


def read_hgrm(path: StrPath, unit_s: float) -> pd.DataFrame:
    """`quantile` and `latency_s`."""
    values, quantiles, _ = _listing(Path(path))[0].T
    return pd.DataFrame({"quantile": quantiles, "latency_s": values * unit_s})


def hgrm_statistics(path: Path, unit_s: float) -> dict[str, float]:
    """Between two rows, it interpolates in log(1 - quantile), in which the rows are evenly spaced."""
    table, text = _listing(path)
    values, depths = table[:, 0], -np.log(np.maximum(1 - table[:, 1], min(1 / table[-1, 2], 1)))
    latencies = {name: np.interp(-np.log(1 - level), depths, values) for name, level in QUANTILES.items()}
    latencies |= {"max_s": values[-1]} | ({"min_s": values[0]} if table[0, 1] == 0 else {})
    if mean := re.search(rf"#\[Mean\s*=\s*({_NUMBER})", text):
        latencies["mean_s"] = float(mean[1].replace(",", "."))
    return {name: value * unit_s for name, value in latencies.items() if value > 0} | {
        "packets": table[-1, 2]
    }
