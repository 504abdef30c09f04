"""An HTML page that needs no other file."""

from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from hopcast import __version__
from hopcast.base.files import StrPath, atomic
from hopcast.tables.statistics import short_name


def write_page(template: str, path: StrPath, **values: Any) -> None:
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.tests["known"] = pd.notna
    templates.filters["short_name"] = short_name
    page = templates.get_template(template).render(version=__version__, **values)
    with atomic(path) as partial:
        partial.write_text(page, encoding="utf-8")
