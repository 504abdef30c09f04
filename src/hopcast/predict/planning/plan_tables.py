"""A plan as tables: a row for each direction of each link, and one for each flow that a case breaks."""

import numpy as np
import pandas as pd

from hopcast.network.what_if import Failure
from hopcast.predict.forecast_table import CANNOT_TELL, MISSES, SHORT_CUT, SIMULATED
from hopcast.predict.planning.checker import INTACT, NO_BUDGET
from hopcast.predict.planning.whole_plan import Plan
from hopcast.predict.short_cut.quick_verdicts import Judged, Status
from hopcast.tables.table import COUNT, NUMBER, TEXT, Table, optional, required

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
        *(optional(name, TEXT) for name in ("link", "reason")),
    ),
)
CAUSES = {
    Status.OPEN: "not confirmed",
    Status.UNKNOWN: "unknown delay",
    Status.HASH: "distance on some equal paths",
    Status.QUEUEING: "queueing",
    Status.OVERLOAD: "overload",
    Status.DISTANCE: "distance",
    Status.CUT_OFF: "cut off",
}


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


def new_breaks(plan: Plan, failure: Failure) -> Judged:
    """Without those of the intact network, unless the failure gives one a worse cause."""
    judged = plan.cases[failure].judged
    if failure == INTACT:
        return judged
    intact = plan.cases[INTACT].judged
    before = np.zeros(len(plan.case.network.flows), np.int8)
    before[intact.flows] = intact.statuses
    return judged.only(judged.statuses > before[judged.flows])


def break_table(plan: Plan) -> pd.DataFrame:
    network = plan.case.network
    flows = np.array([flow.name for flow in network.flows], object)
    links = np.array([*(link.name for link in network.links), None], object)
    parts = []
    for failure, checked in plan.cases.items():
        judged = new_breaks(plan, failure)
        statuses = pd.Series(judged.statuses)
        reasons = pd.Series(judged.flows).map(checked.reasons).astype(object)
        columns = {
            "failure": failure_name(failure),
            "flow": flows[judged.flows],
            "verdict": np.where(judged.statuses >= Status.QUEUEING, MISSES, CANNOT_TELL),
            "cause": statuses.map(CAUSES),
            "method": np.where(np.isin(judged.flows, list(checked.simulated)), SIMULATED, SHORT_CUT),
            "link": links[judged.links],
            "reason": reasons.mask(reasons.isna() & (statuses == Status.OPEN), NO_BUDGET),
        }
        parts.append(pd.DataFrame(columns))
    return BREAKS.conform(pd.concat(parts, ignore_index=True))
