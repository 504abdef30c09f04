"""Drawing a figure of the registry into its files."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

import matplotlib as mpl
import pandas as pd

from hopcast.base.files import atomic
from hopcast.config.choice import class_named
from hopcast.report.canvas import Canvas
from hopcast.report.style import Paths, style_with
from hopcast.tables.spreadsheet import write_spreadsheet

_NO_DATE: dict[str, Any] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}


@contextmanager
def drawn(
    module: str,
    settings_class: str,
    settings: Mapping[str, Any],
    values: Mapping[str, Any],
    files: Mapping[str, Paths],
) -> Iterator[tuple[Canvas, pd.DataFrame]]:
    """Call the module's `draw` with the `values` and `files`. Yield the canvas, and the numbers on it."""
    checked = class_named(settings_class)(**settings)
    with mpl.rc_context(style_with(checked.font) | {"savefig.dpi": checked.dpi}):
        canvas = Canvas(checked.width_in)
        numbers = import_module(module).draw(canvas, checked, **values, **files)
        canvas.fit(checked.height_in, checked.source_line)
        yield canvas, numbers.assign(labels=canvas.labels) if canvas.labels else numbers


def draw_figure(outputs: Paths, **drawing: Any) -> None:
    """Write each output: a picture, or the numbers as CSV. `drawing` has the arguments of `drawn`."""
    with drawn(**drawing) as (canvas, numbers):
        for path in outputs:
            kind = Path(path).suffix.lstrip(".")
            if kind == "csv":
                write_spreadsheet(numbers, path)
            else:
                with atomic(path) as partial:
                    canvas.savefig(partial, format=kind, metadata=_NO_DATE.get(kind))
