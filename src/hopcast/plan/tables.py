"""A plan as tables: a row for each direction of each link, and one for each flow that a case breaks."""

import numpy as np
import pandas as pd

from hopcast.answers.answer import Basis, Cause
from hopcast.answers.forecast_table import SIMULATED
from hopcast.answers.judge import Verdict
from hopcast.network.what_if import Failure
from hopcast.plan.checker import INTACT, Breaks
from hopcast.plan.plan import Plan
from hopcast.tables.table import COUNT, NUMBER, TEXT, Table, optional, required

BY_FORMULA = "formula"
LINK_LOADS = Table(
    "link_loads",
    ("source", "target", "link"),
    (
        *(required(name, TEXT) for name in ("source", "target")),
        *(required(name, NUMBER) for name in ("load", "worst_load")),
        optional("worst_failure", TEXT),
        *(required(name, NUMBER) for name in ("colliding_load", "rate_bps")),
        required("link", COUNT),
    ),
)
BREAKS = Table(
    "breaks",
    ("failure", "flow"),
    (
        optional("failure", TEXT),
        *(required(name, TEXT) for name in ("flow", "verdict", "cause", "method")),
        *(optional(name, TEXT) for name in ("link", "reason", "basis")),
    ),
)


def failure_name(failure: Failure) -> str | None:
    return {"node": f"node {failure.name}", "group": f"group {failure.name}"}.get(
        failure.kind, failure.name or None
    )


def link_table(plan: Plan) -> pd.DataFrame:
    links = plan.case.network.links
    names = [failure_name(failure) for failure in plan.cases]
    columns = {
        "source": [link.source for link in links],
        "target": [link.target for link in links],
        "link": [link.number for link in links],
        "rate_bps": [link.rate_bps for link in links],
        "load": plan.loads.intact,
        "worst_load": plan.loads.worst,
        "worst_failure": [names[number] for number in plan.loads.worst_cases],
        "colliding_load": plan.loads.colliding,
    }
    return LINK_LOADS.conform(pd.DataFrame(columns))


def new_breaks(plan: Plan, failure: Failure) -> Breaks:
    """Return a case's breaks without those of the intact network, unless it gives one a worse cause."""
    breaks = plan.cases[failure]
    if failure == INTACT:
        return breaks
    intact = plan.cases[INTACT]
    before = np.zeros(len(plan.case.network.flows), np.int64)
    before[intact.flows] = intact.causes
    return breaks.only(breaks.causes > before[breaks.flows])


def break_table(plan: Plan) -> pd.DataFrame:
    network = plan.case.network
    flows = np.array([flow.name for flow in network.flows], object)
    links = np.array([*(link.name for link in network.links), None], object)
    causes = np.array([cause.text for cause in Cause], object)
    bases = np.array([basis.text if basis else None for basis in Basis], object)
    parts = []
    for failure in plan.cases:
        breaks = new_breaks(plan, failure)
        columns = {
            "failure": failure_name(failure),
            "flow": flows[breaks.flows],
            "verdict": np.where(breaks.misses, Verdict.MISSES.text, Verdict.CANNOT_TELL.text),
            "cause": causes[breaks.causes],
            "method": np.where(np.isin(breaks.flows, list(breaks.simulated)), SIMULATED, BY_FORMULA),
            "link": links[breaks.links],
            "reason": breaks.reasons,
            "basis": bases[breaks.bases],
        }
        parts.append(pd.DataFrame(columns))
    return BREAKS.conform(pd.concat(parts, ignore_index=True))
