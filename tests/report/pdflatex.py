import shutil
import subprocess

import pytest


def compiles(folder):
    """Whether pdflatex takes all tables of the folder, with no package but booktabs."""
    if not shutil.which("pdflatex"):
        pytest.skip("needs pdflatex")
    tables = "\n\n".join(rf"\input{{{path.name}}}" for path in sorted(folder.glob("*.tex")))
    assert tables
    text = rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{tables}\end{{document}}"
    (folder / "paper.ltx").write_text(text)
    command = ["pdflatex", "-draftmode", "-halt-on-error", "-interaction=batchmode", "paper.ltx"]
    return subprocess.run(command, cwd=folder, capture_output=True, check=False).returncode == 0
