"""Asking `predict`, `plan` and `bound` about a network file, through `hopcast.api` and documented columns."""

import math
import shlex
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from hopcast import api
from hopcast.tables.statistics import SLO_STATISTICS
from hopcast.tables.transfer_statistics import TRANSFER_STATISTICS
from verdict_search.drafts import Draft

CONFIRMING = ("meets", "meets in simulation", "guaranteed")
MISSES = "misses"


@dataclass(frozen=True)
class Answer:
    verdict: str | None
    reason: str
    uppers: dict[str, float]
    """The upper ends that the command gave, named as in `FlowTruth.statistics`."""


def _text(cell: object) -> str:
    return cell if isinstance(cell, str) else ""


def _uppers(row: pd.Series) -> dict[str, float]:
    columns = SLO_STATISTICS | {name: name for name in TRANSFER_STATISTICS}
    cells = {key: row.get(f"upper_{column}") for key, column in columns.items()}
    uppers = {key: float(cell) for key, cell in cells.items() if pd.notna(cell)}
    if "jitter" in uppers:
        uppers["jitter"] = math.sqrt(uppers["jitter"])
    if pd.notna(row["bound_s"]):
        uppers["max"] = min(uppers.get("max", math.inf), float(row["bound_s"]))
        if pd.notna(row.get("least_s")):
            uppers["variation"] = float(row["bound_s"] - row["least_s"])
    return {key: upper for key, upper in uppers.items() if math.isfinite(upper)}


def answers_in(table: pd.DataFrame) -> dict[str, Answer]:
    """Of rows with the same flow, the last one counts."""
    return {
        row["flow"]: Answer(_text(row["verdict"]) or None, _text(row["reason"]), _uppers(row))
        for _, row in table.iterrows()
    }


def ask_predict(path: Path, draft: Draft, effort: float, seed: int) -> dict[str, Answer]:
    """By flow, in the draft's what-if."""
    fail = [draft.failure.name] if draft.failure else []
    table = api.predict(path, scale=draft.scale, fail=fail, effort=effort, seed=seed)
    return answers_in(table[table["case"] != "base"] if draft.has_what_if else table)


def ask_plan(path: Path, draft: Draft, effort: float, seed: int) -> dict[str, Answer]:
    """By flow, in the draft's what-if. One that neither that case nor the intact one lists is confirmed."""
    failure = draft.failure
    kind = failure.kind if failure else None
    output = path.with_name("breaks.parquet")
    options = {"nodes": kind == "node", "groups": kind == "group", "scale": draft.scale or 1.0}
    api.plan(path, effort=effort, seed=seed, breaks=output, **options)
    breaks = pd.read_parquet(output)
    answers = {flow.name: Answer("meets", "", {}) for flow in draft.flows}
    for _, row in breaks[breaks["failure"].isna()].iterrows():
        # A miss in the intact network says nothing of the failure, which may take load off the flow's path.
        verdict = "cannot tell" if failure else row["verdict"]
        answers[row["flow"]] = Answer(verdict, _text(row["reason"]) or row["cause"], {})
    if failure:
        name = failure.name if kind == "link" else f"{kind} {failure.name}"
        for _, row in breaks[breaks["failure"] == name].iterrows():
            answers[row["flow"]] = Answer(row["verdict"], _text(row["reason"]) or row["cause"], {})
    return answers


def ask_bound(path: Path, draft: Draft, effort: float, seed: int) -> dict[str, Answer]:
    """By flow. It takes no what-if, and simulates nothing."""
    return answers_in(api.bound(path))


ASKERS = {"predict": ask_predict, "plan": ask_plan, "bound": ask_bound}


def command_line(command: str, path: Path, draft: Draft, effort: float, seed: int) -> str:
    """What asks the same from a shell."""
    words = ["hopcast", command, str(path)]
    if command != "bound":
        words += ["--effort", f"{effort:g}", "--seed", str(seed)]
    if draft.scale:
        words += ["--scale", f"{draft.scale:g}"]
    if draft.failure and command == "predict":
        words += ["--fail", draft.failure.name]
    if command == "plan":
        words += [f"--{draft.failure.kind}s"] if draft.failure and draft.failure.kind != "link" else []
        words += ["--breaks", str(path.with_suffix(".breaks.csv"))]
    return shlex.join(words)
