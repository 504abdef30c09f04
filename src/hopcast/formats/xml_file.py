"""Parsing an XML file. The parser loads no outside entity, and limits how far inner ones expand."""

from pathlib import Path
from xml.etree import ElementTree

from hopcast.base.errors import HopcastError
from hopcast.formats.size_limits import check_xml


def read_xml(path: Path, **limits: tuple[int, str]) -> ElementTree.Element:
    """Return its root. `limits` has, for a tag, the most elements and what to call them."""
    if not (data := path.read_bytes()).strip():
        raise HopcastError(f"{path} is empty")
    check_xml(path, data, **limits)
    try:
        return ElementTree.fromstring(data)
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise HopcastError(
            f"{path} is not valid XML, or is not in the encoding that it declares (else UTF-8): {error}"
        ) from None
