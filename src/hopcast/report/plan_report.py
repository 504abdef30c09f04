"""The page of `hopcast plan --report`: the map by worst load, the failures, the headroom and the upgrades."""

from hopcast.base.files import StrPath
from hopcast.base.units import format_rate
from hopcast.predict.planning import plan_wording
from hopcast.predict.planning.plan_tables import link_table
from hopcast.predict.planning.whole_plan import Plan
from hopcast.report.network_map import LOAD_COLOURS, NetworkMap
from hopcast.report.page import write_page


def write_plan_report(plan: Plan, path: StrPath) -> None:
    network = plan.case.network
    worst_loads = plan.loads.worst.tolist()
    drawn = NetworkMap(network.links, worst_loads, plan.case.map_places)
    intact, failures = plan_wording.case_lines(plan)
    links = link_table(plan).assign(name=[link.name for link in network.links])
    write_page(
        "plan_report.html.j2",
        path,
        name=network.name,
        heading=plan_wording.heading(plan),
        intact=plan_wording.intact_sentence(plan, intact),
        breaking=plan_wording.failures_sentence(failures),
        headroom=plan_wording.headroom_text(plan, plan.headroom),
        failure_headroom=plan_wording.headroom_text(plan, plan.failure_headroom),
        upgrades=plan_wording.upgrade_lines(plan),
        failures=failures,
        links=links.sort_values("worst_load", ascending=False, kind="stable").to_dict("records"),
        has_collisions=bool((links["colliding_load"] > 1.001 * links["worst_load"]).any()),
        remarks=list(plan_wording.remarks(plan)),
        map=drawn,
        lines=drawn.lines(network.links, worst_loads),
        colours=LOAD_COLOURS,
        percent=plan_wording.percent,
        format_rate=format_rate,
    )
