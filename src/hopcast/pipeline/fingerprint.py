"""Hashes of the code and the user's files behind a job, so that an edit reruns the jobs that it bears on."""

import ast
import hashlib
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from importlib.util import resolve_name
from pathlib import Path

from hopcast.base.errors import HopcastError

SOURCE_ROOT = Path(__file__).parent.parent.parent
# These shape messages and file handling, or hold the version number, and never change a result.
PLUMBING = {"hopcast", "hopcast.base.errors", "hopcast.base.files", "hopcast.base.logs", __name__}
# These only name other modules. A job's hash has the modules that it takes from them.
REGISTRIES = {"hopcast.config.models", "hopcast.config.datasets", "hopcast.config.figures"}
# Only some jobs of a script run these, and those jobs name them. So an edit to the simulator does not
# retrain a model that has no simulation as its input.
ON_DEMAND = {
    "hopcast.features.equipped_simulation",
    "hopcast.features.flow_simulation",
    "hopcast.features.queue_simulation",
    "hopcast.features.transfers",
    "hopcast.datasets.generated_shard",
}
# A larger file is known by its size and time, since reading a data set before each run would take too long.
MAX_READ_BYTES = 1_000_000
_DEFINITION = re.compile(rb"^(def |class |@)", re.MULTILINE)


@cache
def _file_names(folder: Path) -> list[str]:
    return sorted(path.name for path in folder.iterdir())


@cache
def _module_files(root: Path) -> dict[str, Path]:
    """Return the file of each of the package's modules."""
    files = {}
    for path in (root / "hopcast").rglob("*.py"):
        module = ".".join(path.parts[len(root.parts) :]).removesuffix(".py").removesuffix(".__init__")
        files[module] = path
    return files


@cache
def _contents(source: Path) -> bytes:
    """Read a module's file, and the templates and lists that share its name."""
    start = f"{source.stem}."
    return b"".join(
        source.with_name(name).read_bytes()
        for name in _file_names(source.parent)
        if name.startswith(start) and name.endswith((".py", ".j2", ".java", ".sha256"))
    )


def _parse_through_imports(source: bytes) -> ast.Module:
    """Parse a file only up to the first definition after its last import. The rest would only take time."""
    definition = _DEFINITION.search(source, source.rfind(b"import"))
    try:
        return ast.parse(source[: definition.start()] if definition else source)
    except SyntaxError:  # what looked like a definition lies in a string
        return ast.parse(source)


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """Yield the statements below a node. Expressions hold no import, and are most of a file."""
    for block in ("body", "orelse", "finalbody", "handlers", "cases"):
        for statement in getattr(node, block, ()):
            yield statement
            yield from _statements(statement)


def _imported_names(path: Path) -> Iterator[str]:
    """The full name of all that a file imports, at its top or inside a function."""
    for node in _statements(_parse_through_imports(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = node.module or ""
            if node.level:
                package = ".".join(path.relative_to(SOURCE_ROOT).parent.parts)
                module = resolve_name("." * node.level + module, package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def _modules_of(name: str) -> set[str]:
    """The package's modules that importing a name runs: its own, and the packages above that."""
    steps = name.split(".")
    modules = {".".join(steps[: count + 1]) for count in range(len(steps))}
    return (_module_files(SOURCE_ROOT).keys() & modules) - PLUMBING - REGISTRIES - ON_DEMAND


@cache
def _imports(path: Path) -> frozenset[str]:
    return frozenset(module for name in _imported_names(path) for module in _modules_of(name))


def modules_behind(script: Path, *modules: str) -> list[str]:
    """Everything that `script` imports from the package, directly or not, with `modules` and theirs."""
    files = _module_files(SOURCE_ROOT)
    found: set[str] = set()
    pending = set(_imports(script)).union(modules, *map(_modules_of, modules))
    while pending:
        found |= pending
        pending = {name for module in pending for name in _imports(files[module])} - found
    return sorted(found)


@cache
def code_hash(script: Path, *modules: str) -> str:
    """Hash a script and its modules, with the templates and lists that share a module's name.

    Nothing is imported. `modules` names those that the script loads by name at run time.
    """
    digest = hashlib.sha256(script.read_bytes())
    for module in modules_behind(script, *modules):
        digest.update(_contents(_module_files(SOURCE_ROOT)[module]))
    return digest.hexdigest()[:16]


@cache
def data_hash(*paths: Path) -> str:
    """Hash files, and all files below folders.

    Snakemake sees only that an input is newer than the result. It misses a change inside a folder, and a file
    that was replaced by an older one.
    """
    digest = hashlib.sha256()
    for path in paths:
        for file in [path, *sorted(path.glob("**/*"))]:
            if file.is_file():
                stat = file.stat()
                digest.update(f"{str(file.relative_to(path))!a} {stat.st_size} ".encode())
                digest.update(
                    file.read_bytes() if stat.st_size <= MAX_READ_BYTES else b"%d" % stat.st_mtime_ns
                )
    return digest.hexdigest()[:16]


def _check_unedited(hashes: Mapping[str, str]) -> None:
    for path, planned in hashes.items():
        if data_hash.__wrapped__(Path(path)) != planned:
            raise HopcastError(f"{path} was edited during the run. Run the command again.")


@contextmanager
def unedited(hashes: Mapping[str, str]) -> Iterator[None]:
    """Fail unless the files have these hashes before and after the block.

    Snakemake records the hashes from the run's start. Once an edit is undone, its result would pass for
    that of the unedited file.
    """
    _check_unedited(hashes)
    yield
    _check_unedited(hashes)


def package_hash() -> str:
    """Tells apart two states of the package that have one version number."""
    sources = sorted((SOURCE_ROOT / "hopcast").rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
