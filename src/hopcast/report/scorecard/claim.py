"""A paper's table, figure or claim, and how it gets its status."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from hopcast.report.netcalc.claims import why_undecided
from hopcast.report.scorecard.rules import Check, NotTestableError
from hopcast.report.scorecard.run import Run

Status = Literal["reproduced", "not reproduced", "not testable here"]
Findings = Iterable[Check | str]
"""The checks of a claim, and sentences that qualify them."""


@dataclass(frozen=True)
class Claim:
    place: str
    """Where the paper has it."""
    text: str
    """In our own words."""
    test: Callable[..., Findings]
    """It takes the runs of the `roles`."""
    roles: tuple[str, ...] = ()
    figure: str = ""
    """The key of our figure for it."""
    needs_seeds: bool = True
    """Whether it is about trained models."""


def untestable(place: str, text: str, reason: str, figure: str = "") -> Claim:
    """Return a claim that no result of ours bears on."""

    def test() -> Findings:
        raise NotTestableError(reason)

    return Claim(place, text, test, figure=figure)


@dataclass(frozen=True)
class Paper:
    key: str
    title: str
    citation: str
    claims: Sequence[Claim]


@dataclass(frozen=True)
class Row:
    """A claim, judged."""

    place: str
    claim: str
    figure: str
    status: Status
    reason: str
    checks: list[Check] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What qualifies the status, such as generated data or a smaller budget."""
    evidence: str = ""
    """The models, seeds, networks and labels behind it."""


def _why_absent(role: str, config_files: Mapping[str, str]) -> str:
    if role in config_files:
        return f"Give {config_files[role]} too, which has its run."
    return f"The scorecard's config names no run for the role {role}."


def _evidence(claim: Claim, runs: Sequence[Run]) -> str:
    names = ", ".join(run.name for run in runs)
    if not claim.needs_seeds:
        return f"From study {names.partition('/')[0]}."
    rows = runs[0].predictions
    seeds = min(run.predictions["seed"].nunique() for run in runs)
    return (
        f"From {names}. Seeds: {seeds}. Test networks: {rows['network'].nunique()}. "
        f"Labels: {rows.attrs['labels']}."
    )


def _status(checks: Sequence[Check], undecided: str) -> tuple[Status, str]:
    failed = [f"{check.what}: {check.fault}." for check in checks if check.fault]
    if undecided:
        passed = f"Comparisons that pass in this run: {len(checks) - len(failed)} of {len(checks)}."
        return "not testable here", f"{undecided} {passed}"
    if failed:
        return "not reproduced", " ".join(failed)
    return "reproduced", "Every comparison passes."


def judged(claim: Claim, runs: Mapping[str, Run], config_files: Mapping[str, str]) -> Row:
    """`runs` are by role. `config_files` says where the runs of other roles are to be had."""
    heading = (claim.place, claim.text, claim.figure)
    if absent := [role for role in claim.roles if role not in runs]:
        return Row(*heading, "not testable here", _why_absent(absent[0], config_files))
    own = [runs[role] for role in claim.roles]
    try:
        findings = list(claim.test(*own))
    except NotTestableError as error:
        return Row(*heading, "not testable here", str(error))
    checks = [finding for finding in findings if isinstance(finding, Check)]
    notes = [finding for finding in findings if isinstance(finding, str)]
    undecided = ""
    if claim.needs_seeds:
        undecided = why_undecided(*(run.predictions for run in own))
        notes = [*(sentence for run in own for sentence in run.departures), *notes]
    status, reason = _status(checks, undecided)
    return Row(*heading, status, reason, checks, list(dict.fromkeys(notes)), _evidence(claim, own))
