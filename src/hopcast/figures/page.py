"""An HTML page that needs no other file."""

import base64
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from hopcast import __version__
from hopcast.files import StrPath, atomic
from hopcast.learning.trials import Trial, best_trial
from hopcast.statistics import short_name


def embedded(figures: Sequence[tuple[StrPath, str]]) -> list[dict[str, str]]:
    """`figures` are PNG files with their captions."""
    return [
        {"name": Path(png).stem, "png": base64.b64encode(Path(png).read_bytes()).decode(), "caption": caption}
        for png, caption in figures
    ]


def summarised(searches: Mapping[str, Sequence[Trial]]) -> dict[str, dict[str, Any]]:
    summaries = {}
    for name, trials in searches.items():
        best = best_trial(list(trials))
        summaries[name] = {
            "best": best.settings,
            "error": best.error,
            "note": best.note,
            "scored": sum(trial.error is not None for trial in trials),
            "failed": sum(trial.error is None and trial.settings is not None for trial in trials),
        }
    return summaries


def compared(other: str, gap: float, low: float, high: float, digits: int = 1) -> str:
    """What the paired interval of a gap in error allows one to say."""
    if pd.isna(low):
        return "too few test networks to tell"
    word = "better than" if high < 0 else "worse than" if low > 0 else "not clearly different from"
    numbers = f"{gap:+.{digits}f} points ({low:+.{digits}f} to {high:+.{digits}f})"
    return f"{word} {other}: {numbers.replace('-', '−')}"


def write_page(template: str, path: StrPath, **values: Any) -> None:
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.tests["known"], templates.filters["short_name"] = pd.notna, short_name
    page = templates.get_template(template).render(version=__version__, **values)
    with atomic(path) as partial:
        partial.write_text(page, encoding="utf-8")
