"""A hash of the code behind a job, so that editing a module reruns the jobs that use it and no others."""

import ast
import hashlib
from functools import cache
from pathlib import Path

SOURCE_ROOT = Path(__file__).parent.parent
# These shape messages and file handling, never a result.
PLUMBING = {"hopcast.errors", "hopcast.files", "hopcast.logs"}


def _file(module: str) -> Path:
    return SOURCE_ROOT.joinpath(*module.split(".")).with_suffix(".py")


@cache
def _imports(path: Path) -> frozenset[str]:
    """The package's modules that a file imports, at its top or inside a function."""
    names: set[str] = set()
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            names.update([node.module, *(f"{node.module}.{alias.name}" for alias in node.names)])
    return frozenset(n for n in names - PLUMBING if n.startswith("hopcast.") and _file(n).is_file())


def modules_behind(script: Path, *modules: str) -> list[str]:
    """Everything that `script` imports from the package, directly or not, with `modules` and theirs."""
    found: set[str] = set()
    pending = {*_imports(script), *modules}
    while pending:
        found |= pending
        pending = {name for module in pending for name in _imports(_file(module))} - found
    return sorted(found)


@cache
def code_hash(script: Path, *modules: str) -> str:
    """Hash a script and its modules, with the templates and lists that share a module's name.

    Nothing is imported. `modules` names those that the script loads by name at run time.
    """
    digest = hashlib.sha256(script.read_bytes())
    for source in map(_file, modules_behind(script, *modules)):
        for path in sorted(source.parent.glob(f"{source.stem}.*")):
            if path.suffix in {".py", ".j2", ".java", ".sha256"}:
                digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


def package_hash() -> str:
    """Tells apart two states of the package that have one version number."""
    sources = sorted((SOURCE_ROOT / "hopcast").rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
