import re
import subprocess
import sys

import pytest
from support import ROOT

from hopcast.fingerprint import modules_behind

STAGES = [
    "config",
    "network",
    "data",
    "simulate",
    "bounds",
    "measure",
    "features",
    "models",
    "learning",
    "predict",
    "figures",
    "api",
    "cli",
]
PACKAGE = ROOT / "src" / "hopcast"


def test_imports_point_one_way():
    for path in PACKAGE.rglob("*.py"):
        stage = path.relative_to(PACKAGE).parts[0]
        later = STAGES[STAGES.index(stage) + 1 :] if stage in STAGES else STAGES
        assert not [name for name in modules_behind(path) if name.split(".")[1] in later], path
        assert "import snakemake" not in path.read_text() and "from snakemake" not in path.read_text()


def test_what_the_snakefile_imports_is_light():
    text = (ROOT / "workflow/rules/common.smk").read_text()
    imports = "\n".join(re.findall(r"^from hopcast\S* import (?:\([^)]*\)|.*)", text, re.MULTILINE))
    check = "import sys; print(sorted({'torch', 'numba', 'pandas', 'hopcast'} & set(sys.modules)))"
    assert (
        subprocess.check_output([sys.executable, "-c", f"{imports}\n{check}"], text=True) == "['hopcast']\n"
    )


@pytest.mark.parametrize(
    ("script", "module"),
    [("train_model", "hopcast.learning.trainer"), ("simulate_builtin", "hopcast.histogram")],
)
def test_a_code_hash_follows_indirect_and_late_imports(script, module):
    assert module in modules_behind(ROOT / "workflow" / "scripts" / f"{script}.py")
