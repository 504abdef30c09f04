"""A Python file of the user's, with the modules beside it that it imports."""

import ast
import hashlib
import sys
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

from hopcast.base.errors import HopcastError


def _imported_neighbours(path: Path, folder: Path) -> list[Path]:
    try:
        tree = ast.parse(path.read_bytes(), path.name)
    except SyntaxError as error:
        raise HopcastError(f"{path}, line {error.lineno}: {error.msg}") from None
    names = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            names.append(node.module)
    files = []
    for top in (name.partition(".")[0] for name in names):
        files += [*folder.glob(f"{top}.py"), *sorted(folder.glob(f"{top}/**/*.py"))]
    return files


def source_files(path: Path) -> list[Path]:
    """The file, then all in its folder that it imports, directly or not. None of them is run."""
    found = [path]
    for file in found:
        found += [
            each for each in dict.fromkeys(_imported_neighbours(file, path.parent)) if each not in found
        ]
    return found


def source_hash(path: Path) -> str:
    """The SHA-256 of those files' text, whichever line ends they have."""
    lines = [line for file in source_files(path) for line in file.read_bytes().splitlines()]
    return hashlib.sha256(b"\n".join(lines)).hexdigest()


def run_file(path: Path) -> ModuleType:
    """Run the file once, as a module whose name follows its text."""
    name = f"hopcast_plugin_{source_hash(path)[:16]}"
    if name not in sys.modules:
        spec = spec_from_file_location(name, path)
        if not (spec and spec.loader):
            raise HopcastError(f"{path} is not a Python file that ends in .py")
        sys.path.append(str(path.resolve().parent))
        module = sys.modules[name] = module_from_spec(spec)
        try:
            spec.loader.exec_module(module)
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]
