import ast
import os

import pytest
from support import ROOT

from hopcast.base.errors import HopcastError
from hopcast.pipeline import fingerprint
from hopcast.pipeline.fingerprint import MAX_READ_BYTES, REGISTRIES, code_hash, data_hash, modules_behind

FILES = {
    "__init__.py": "",
    "outer/__init__.py": "from .first import f",
    "outer/first.py": "",
    "outer/inner/__init__.py": "from .. import second",
    "outer/inner/leaf.py": "def f():\n    from ...third import g",
    "outer/second.py": "",
    "outer/unused.py": "",
    "third.py": "",
}


@pytest.mark.parametrize(
    ("line", "modules"),
    [
        ("from hopcast.outer import f", "outer outer.first"),
        ("from hopcast import outer", "outer outer.first"),
        (
            "import hopcast.outer.inner.leaf",
            "outer outer.first outer.inner outer.inner.leaf outer.second third",
        ),
    ],
)
def test_packages_and_relative_imports_are_followed(tmp_path, monkeypatch, line, modules):
    monkeypatch.setattr(fingerprint, "SOURCE_ROOT", tmp_path)
    for name, text in FILES.items():
        (tmp_path / "hopcast" / name).parent.mkdir(exist_ok=True)
        (tmp_path / "hopcast" / name).write_text(text)
    (script := tmp_path / "script.py").write_text(line)
    assert modules_behind(script) == [f"hopcast.{name}" for name in modules.split()]
    before = code_hash.__wrapped__(script)
    (tmp_path / "hopcast/outer/__init__.py").write_text("from .first import g")
    fingerprint._contents.cache_clear()
    assert code_hash.__wrapped__(script) != before


@pytest.mark.parametrize(
    "source",
    [
        "class A:\n def f():\n  with a: IMPORT",
        "if a: pass\nelif b: pass\nelse: IMPORT",
        "try: pass\nexcept A: IMPORT",
        "try: pass\nfinally: IMPORT",
        "def f(): pass\n@a\ndef g(): IMPORT\n@a\ndef h(): pass",
        "IMPORT\ntext = '''\ndef f(): pass\n'''",
        "match a:\n case 1: IMPORT",
    ],
)
def test_an_import_is_found_in_any_block(tmp_path, source):
    (script := tmp_path / "script.py").write_text(source.replace("IMPORT", "import hopcast.base.units"))
    assert "hopcast.base.units" in modules_behind(script)


@pytest.mark.parametrize("module", ["hopcast.__init__", *sorted(REGISTRIES)])
def test_the_files_that_no_hash_covers_hold_no_logic(module):
    tree = ast.parse((ROOT / "src" / f"{module.replace('.', '/')}.py").read_bytes())
    assert not [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef | ast.Lambda)]


@pytest.mark.parametrize("size", [3, MAX_READ_BYTES + 1])
def test_any_change_below_a_folder_changes_its_hash(tmp_path, size):
    (tmp_path / "deep").mkdir()
    file, hashes = tmp_path / "deep/a", [data_hash.__wrapped__(tmp_path)]
    file.write_bytes(b"1" * size)
    hashes.append(data_hash.__wrapped__(tmp_path))
    assert data_hash.__wrapped__(tmp_path) == hashes[-1]
    file.write_bytes(b"2" * size)
    os.utime(file, (0, 0))
    hashes.append(data_hash.__wrapped__(tmp_path))
    file.rename(tmp_path / "deep/b")
    assert len({*hashes, data_hash.__wrapped__(tmp_path)}) == 4


def test_a_job_does_not_start_on_a_file_that_was_edited_since_the_plan(tmp_path):
    (file := tmp_path / "plugin.py").write_text("a")
    hashes = {str(file): data_hash(file)}
    file.write_text("b")
    with pytest.raises(HopcastError, match="was edited during the run"), fingerprint.unedited(hashes):
        pytest.fail("the job has started")
