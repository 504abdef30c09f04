"""An HTML page that needs no other file."""

import base64
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from hopcast import __version__
from hopcast.files import StrPath, atomic
from hopcast.learning.evaluate import LEFT_OUT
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


def compared(row: Mapping[Any, Any]) -> str:
    """What a row of the metrics allows one to say of its model's MAPE, against the best baseline's."""
    gap, low, high = (row[f"mape_gap{end}_points"] for end in ("", "_low", "_high"))
    if pd.isna(low):
        return "too few test networks to tell"
    word = "better than" if high < 0 else "worse than" if low > 0 else "not clearly different from"
    numbers = f"{gap:+.1f} points ({low:+.1f} to {high:+.1f})".replace("-", "−")
    verdict = f"{word} {row['best_baseline']}: {numbers}"
    if row["training_variance"] == LEFT_OUT:
        return f"{verdict}. From one seed, so the interval leaves out the training's own variance."
    return verdict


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
