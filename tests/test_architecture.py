import re
import subprocess
import sys

import pytest
from support import ROOT

from hopcast.pipeline.fingerprint import modules_behind

LAYERS = """base tables config network answers formats simulate bounds schedule measure calibrate datasets
features models trained training evaluation queueing predict plan report pipeline api cli""".split()  # noqa: SIM905
PACKAGE = ROOT / "src" / "hopcast"
MODULES = [path for path in PACKAGE.rglob("*.py") if path.parent != PACKAGE]


def test_the_package_has_its_layers_and_the_tests_mirror_them():
    assert {path.relative_to(PACKAGE).parts[0] for path in MODULES} == set(LAYERS)
    tested = {path.parent.name for path in (ROOT / "tests").glob("*/test_*.py")}
    assert tested == {*LAYERS, "workflow"}


def test_imports_point_one_way():
    """Those for annotations alone do not count."""
    for path in MODULES:
        later = LAYERS[LAYERS.index(path.relative_to(PACKAGE).parts[0]) + 1 :]
        code = re.sub(r"if TYPE_CHECKING:\n(?:    .*\n|\n)+", "", path.read_text())
        assert not set(re.findall(r"(?:from|import) hopcast(?:\.| import )(\w+)", code)) & set(later), path
        assert "import snakemake" not in path.read_text() and "from snakemake" not in path.read_text()


def test_only_the_judge_makes_verdicts():
    makers = [path.name for path in MODULES if re.search(r"\bVerdicts\(", path.read_text())]
    assert makers == ["judge.py"]


def test_training_never_asks_what_class_the_settings_have():
    for path in [*(PACKAGE / "training").rglob("*.py"), *(PACKAGE / "trained").rglob("*.py")]:
        assert not re.search(r"isinstance\([\w.]*settings", path.read_text()), path


def test_what_the_snakefile_imports_is_light():
    text = (ROOT / "workflow/rules/common.smk").read_text()
    imports = "\n".join(re.findall(r"^from hopcast\S* import (?:\([^)]*\)|.*)", text, re.MULTILINE))
    assert "model_plan" in imports
    check = "import sys; print(sorted({'torch', 'numba', 'pandas', 'hopcast'} & set(sys.modules)))"
    assert (
        subprocess.check_output([sys.executable, "-c", f"{imports}\n{check}"], text=True) == "['hopcast']\n"
    )


@pytest.mark.parametrize(
    ("script", "module"),
    [("train_model", "hopcast.training.trainer"), ("simulate_builtin", "hopcast.tables.histogram")],
)
def test_a_code_hash_follows_indirect_and_late_imports(script, module):
    assert module in modules_behind(ROOT / "workflow" / "scripts" / f"{script}.py")
