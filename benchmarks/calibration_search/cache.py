"""A scenario's truth and probe files, which are kept so that a later search only has to ask again."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from random import Random

from verdict_search.true_values import TrueValue

from calibration_search.measuring import measure
from calibration_search.probe_files import Texts, probe_texts
from calibration_search.scenarios import Scenario
from calibration_search.truth import FlowTruth, Truths, find_truths
from hopcast.base.files import atomic


@dataclass(frozen=True)
class Facts:
    truths: Truths
    probes: Texts


def _flow_truth(stored: dict) -> FlowTruth:
    statistics = {name: TrueValue(**value) for name, value in stored["statistics"].items()}
    return FlowTruth(**stored | {"statistics": statistics})


def facts_of(scenario: Scenario, truth_work: float, cache: Path | None) -> Facts:
    """What was kept is used if the seed still draws the same. A change to the engine goes unnoticed."""
    drawn = repr((scenario.draft, scenario.cable_delays_s, scenario.hidden, scenario.campaign, truth_work))
    path = cache and cache / f"seed-{scenario.seed}.json"
    if path and path.exists() and (stored := json.loads(path.read_text()))["drawn"] == drawn:
        truths = {
            load: {flow: _flow_truth(truth) for flow, truth in flows.items()}
            for load, flows in stored["truths"].items()
        }
        return Facts(truths, stored["probes"])
    probes = probe_texts(scenario.campaign, measure(scenario), Random(scenario.seed))
    facts = Facts(find_truths(scenario, truth_work), probes)
    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic(path) as partial:
            partial.write_text(json.dumps({"drawn": drawn, **asdict(facts)}))
    return facts
