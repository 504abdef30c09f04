"""The page of `hopcast plan --report`: the map by worst load, the failures, the headroom and the upgrades."""

from hopcast.base.files import StrPath
from hopcast.base.units import format_rate
from hopcast.plan import wording
from hopcast.plan.plan import Plan
from hopcast.plan.tables import link_table
from hopcast.report.network_map import LOAD_COLOURS, NetworkMap
from hopcast.report.page import write_page


def write_plan_report(plan: Plan, path: StrPath) -> None:
    network = plan.case.network
    worst_loads = plan.loads.worst.tolist()
    drawn = NetworkMap(network.links, worst_loads, plan.case.map_places)
    intact, failures = wording.case_lines(plan)
    links = link_table(plan).assign(name=[link.name for link in network.links])
    write_page(
        "plan_report.html.j2",
        path,
        name=network.name,
        heading=wording.heading(plan),
        intact=wording.intact_sentence(plan, intact),
        breaking=wording.failures_sentence(failures),
        headroom=wording.headroom_text(plan, plan.headroom),
        failure_headroom=wording.headroom_text(plan, plan.failure_headroom),
        upgrades=wording.upgrade_lines(plan),
        failures=failures,
        links=links.sort_values("worst_load", ascending=False, kind="stable").to_dict("records"),
        has_collisions=bool((links["colliding_load"] > 1.001 * links["worst_load"]).any()),
        remarks=list(wording.remarks(plan)),
        map=drawn,
        lines=drawn.lines(network.links, worst_loads),
        colours=LOAD_COLOURS,
        percent=wording.percent,
        format_rate=format_rate,
    )
