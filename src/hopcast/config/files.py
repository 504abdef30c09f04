"""Reading a config file."""

from pathlib import Path
from typing import Any

import yaml

from hopcast.base.errors import HopcastError
from hopcast.base.files import StrPath

# The workflow that comes with the package. In a checkout, its entries are links to the files at the top.
PIPELINE = Path(__file__).parent.parent / "shipped" / "pipeline"


def read_config(path: StrPath) -> Any:
    """Return the file's contents. A key that is given twice is an error, since YAML would drop the first."""
    # JSON is a config too, and may be indented with tabs.
    loader = yaml.CSafeLoader(Path(path).read_bytes().replace(b"\t", b" "))
    try:
        root = loader.get_single_node()
        if root is None:
            return {}
        _refuse_repeated_keys(root, path, set())
        return loader.construct_document(root)
    except yaml.YAMLError as error:
        raise HopcastError(f"{path} is not valid YAML: {error}") from None


def _refuse_repeated_keys(node: yaml.Node, path: StrPath, visited: set[int]) -> None:
    if isinstance(node, yaml.ScalarNode) or id(node) in visited:
        return
    visited.add(id(node))
    children = node.value
    if isinstance(node, yaml.MappingNode):
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise HopcastError(f"{path}, line {key.start_mark.line + 1}: {key.value} is given twice")
            seen.add(str(key.value))
        children = [value for _, value in node.value]
    for child in children:
        _refuse_repeated_keys(child, path, visited)
