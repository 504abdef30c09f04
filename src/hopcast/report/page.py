"""An HTML page that needs no other file."""

from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from hopcast import __version__
from hopcast.base.files import StrPath, atomic
from hopcast.tables.statistics import short_name


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.tests["known"] = pd.notna
    templates.filters["short_name"] = short_name
    return templates


def render(template: str, **values: Any) -> str:
    """Return the HTML of a template below this folder."""
    return _templates().get_template(template).render(version=__version__, **values)


def write_page(template: str, path: StrPath, **values: Any) -> None:
    with atomic(path) as partial:
        partial.write_text(render(template, **values), encoding="utf-8")
