"""What `hopcast plan` prints."""

import pandas as pd

from hopcast.cli.output import print_columns
from hopcast.plan import wording
from hopcast.plan.plan import Plan
from hopcast.plan.wording import percent

PRINTED_FAILURES = 5
PRINTED_LINKS = 5


def print_plan(plan: Plan, links: pd.DataFrame) -> None:
    intact, failures = wording.case_lines(plan)
    print(f"{plan.case.network.name}: {wording.heading(plan)}\n")
    print(wording.intact_sentence(plan, intact))
    print(wording.failures_sentence(failures))
    symmetry = plan.symmetry
    breaking = [line for line in failures if line.broken and line.failure in symmetry.copies]
    for line in breaking[:PRINTED_FAILURES]:
        print(f"  {wording.with_alike(line.name, symmetry.count(line.failure))}: {'; '.join(line.causes)}")
    if more := sum(symmetry.count(line.failure) for line in breaking[PRINTED_FAILURES:]):
        print(f"  ... and {more:,} more, which --breaks and --report list")

    print()
    busiest = links.assign(name=[link.name for link in plan.case.network.links]).nlargest(
        PRINTED_LINKS, "worst_load"
    )
    rows = [
        [row["name"], percent(row["load"]), percent(row["worst_load"]), row["worst_failure"]]
        for row in busiest[busiest["worst_load"] > 0].fillna({"worst_failure": "none"}).to_dict("records")
    ]
    print_columns([["link", "load", "worst load", "worst failure"], *rows], [0, 3])

    print(f"\nHeadroom, intact: {wording.headroom_text(plan, plan.headroom)}.")
    print(f"Headroom, under the worst failure: {wording.headroom_text(plan, plan.failure_headroom)}.")
    if plan.upgrades:
        print("\nUpgrades, each on top of those before. A break is one flow in one case:")
        for number, text in enumerate(wording.upgrade_lines(plan), 1):
            print(f"  {number}. {text}")
    print()
    for remark in links.attrs["notes"]:
        print(remark)
