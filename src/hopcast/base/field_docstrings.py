"""The docstrings below a class's fields. Pydantic could read these too, but that slows every start."""

import ast
import inspect
import sys
from functools import cache
from itertools import pairwise


@cache
def _own_docstrings(owner: type) -> dict[str, str]:
    module = ast.parse(inspect.getsource(sys.modules[owner.__module__]))
    bodies = [
        node.body for node in module.body if isinstance(node, ast.ClassDef) and node.name == owner.__name__
    ]
    return {
        ast.unparse(field.target): inspect.cleandoc(ast.literal_eval(text.value))
        for body in bodies
        for field, text in pairwise(body)
        if isinstance(field, ast.AnnAssign) and isinstance(text, ast.Expr)
    }


def field_docstring(owner: type, name: str) -> str:
    """Return the text below a field, or "". A field that only changes its default keeps its parent's."""
    texts = (_own_docstrings(parent).get(name) for parent in owner.__mro__ if parent is not object)
    return next(filter(None, texts), "")
