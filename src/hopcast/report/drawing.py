"""Drawing a figure of the registry into its files."""

from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure

from hopcast.base.files import atomic
from hopcast.config.choice import class_named
from hopcast.report.style import STYLE, Paths


def draw_figure(
    module: str,
    settings_class: str,
    settings: Mapping[str, Any],
    values: Mapping[str, Any],
    files: Mapping[str, Paths],
    outputs: Paths,
) -> None:
    """Call the module's `draw` with the `values` and `files`, and save the canvas as each output."""
    checked = class_named(settings_class)(**settings)
    with mpl.rc_context(STYLE):
        canvas = Figure((checked.width_in, checked.height_in), layout="constrained")
        import_module(module).draw(canvas, checked, **values, **files)
        for path in outputs:
            kind = Path(path).suffix.lstrip(".")
            undated = {"CreationDate": None} if kind == "pdf" else None
            with atomic(path) as partial:
                canvas.savefig(partial, format=kind, dpi=checked.dpi, metadata=undated)
