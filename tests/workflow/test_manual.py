"""The commands of the manual print what it shows, and its links lead somewhere."""

import os
import re
import subprocess

import pytest
import warm_python
from support import ROOT, compile_package, mirrored, programs_path

pytestmark = pytest.mark.workflow
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "config/README.md", *(ROOT / "docs").rglob("*.md")]
NUMBER = r"[-+]?\d[\d,]*\.?\d*"


def text_of(page):
    return (ROOT / page).read_text(encoding="utf-8")


def commands_in(text):
    """Each command of the console blocks, with the lines that are shown below it."""
    for block in re.findall(r"```console\n(.*?)```", text, re.DOTALL):
        for entry in re.split(r"(?m)^\$ ", block)[1:]:
            command, *shown = entry.splitlines()
            yield command, [line for line in shown if line.strip() not in ("", "...")]


def is_shown_as(shown, printed, tolerance):
    """Words must be equal and numbers close. `...` stands for anything."""
    pieces = re.split(f"({NUMBER}|\\.\\.\\.)", " ".join(shown.split()))
    pattern = "".join(
        re.escape(piece) if place % 2 == 0 else ".*" if piece == "..." else f"({NUMBER})"
        for place, piece in enumerate(pieces)
    )
    match = re.fullmatch(pattern, " ".join(printed.split()))
    numbers = [float(piece.replace(",", "")) for piece in pieces[1::2] if piece != "..."]
    found = match and [float(each.replace(",", "")) for each in match.groups()]
    return bool(match) and found == pytest.approx(numbers, **tolerance)


def walk(text, folder, **tolerance):
    for name in ("examples", "config", "workflow", "profiles", "envs", "Snakefile"):
        (folder / name).symlink_to(ROOT / name)
    compile_package()
    environment = os.environ | {"PATH": programs_path(warm_python.with_hopcast(ROOT / "src"))}
    commands = list(commands_in(text))
    assert commands
    for command, shown in commands:
        run = subprocess.run(
            command, shell=True, cwd=folder, env=environment, capture_output=True, text=True, timeout=900
        )
        assert run.returncode == 0 or (run.returncode == 1 and command.startswith("hopcast")), run.stderr
        printed = iter((run.stdout + run.stderr).splitlines())
        for line in shown:
            assert any(is_shown_as(line, each, tolerance) for each in printed), (command, line, run.stdout)


def test_a_line_with_other_words_or_numbers_is_noticed():
    assert is_shown_as("p99  4.2 ms ... meets", "p99 4.25 ms 0% meets", {"rel": 0.05})
    assert not is_shown_as("p99 4.2 ms ... meets", "p99 5.2 ms 0% meets", {"rel": 0.05})
    assert not is_shown_as("p99 4.2 ms ... meets", "p99 4.2 ms 0% misses", {"rel": 0.05})


def test_the_engineers_walk(tmp_path):
    text = text_of("docs/tutorial.md").partition("## For a researcher")[0]
    assert text_of("examples/tutorial/company.yaml") in text
    walk(text, tmp_path, rel=0.03)


def test_the_researchers_walk(tmp_path):
    """Another processor moves a trained model about as much as another seed."""
    mirrored("sim2hw")
    text = text_of("docs/tutorial.md").partition("## For a researcher")[2]
    walk(text, tmp_path, abs=2.5)
    (shown,) = (lines for command, lines in commands_in(text_of("README.md")) if "scores.py" in command)
    assert all(line in text for line in shown)


@pytest.mark.parametrize(
    "page", ["docs/plan.md", "docs/predict.md", "docs/calibrate.md", "docs/data-centres.md", "docs/tsn.md"]
)
def test_a_pages_example(page, tmp_path):
    walk(text_of(page), tmp_path, rel=0.1)


def anchors_of(page):
    headings = re.findall(r"(?m)^#+ (.*)", re.sub(r"```.*?```", "", text_of(page), flags=re.DOTALL))
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_leads_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", text_of(page)):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        assert target.exists() and (not anchor or anchor in anchors_of(target)), link
