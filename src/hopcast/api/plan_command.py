"""`hopcast plan`, from its options to its files."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from hopcast.api.checks import check_output, check_quantity, check_run, file_errors
from hopcast.api.commands import NetworkSource
from hopcast.api.table_files import write_output
from hopcast.base import units
from hopcast.base.errors import HopcastError
from hopcast.formats.equipment_file import equipment_path, read_equipment
from hopcast.formats.measurements.probe_files import ProbeFile
from hopcast.formats.network_file.schema import MAX_FLOWS
from hopcast.plan.options import PlanOptions

# The engine is loaded after the input has been read, so that a mistake in it is reported at once.
if TYPE_CHECKING:
    from hopcast.plan.plan import Plan

# Each failure routes anew, so the work grows with the square of the size.
MAX_PLANNED_LINKS = 10_000


@dataclass(frozen=True)
class PlanFiles:
    links: Path | None = None
    breaks: Path | None = None
    report: Path | None = None


@file_errors()
def plan(
    source: NetworkSource, options: PlanOptions, files: PlanFiles, shows_progress: bool
) -> tuple[pd.DataFrame, "Plan"]:
    check_run(None, options.seed, "1us", "1e6s")
    check_quantity("scale", options.scale, units.number, "0.001", "1000")
    check_quantity("effort", options.effort, units.number, "0", "1000")
    equipment = equipment_path(options.equipment) if options.equipment else None
    inputs = [*source.files, equipment, *(ProbeFile.typed(text).path for text in options.probes)]
    check_output(files.links, inputs)
    check_output(files.breaks, inputs)
    check_output(files.report, inputs, (".html",))
    if files.links and files.breaks and files.links.resolve() == files.breaks.resolve():
        raise HopcastError("--breaks and --output name the same file")
    if source.path.is_dir():
        raise HopcastError(f"{source.path}: a plan takes one network, not a folder of them")
    calibration = read_equipment(equipment) if equipment else None
    (case,) = source.read(files.links, files.breaks, files.report, most_flows=MAX_FLOWS)
    if len(case.network.links) > MAX_PLANNED_LINKS:
        raise HopcastError(
            f"{source.path} has over {MAX_PLANNED_LINKS // 2:,} links, which is the limit for a plan"
        )
    if options.fails_groups and not any(link.groups for link in case.network.links):
        raise HopcastError(f"--groups needs links with the key groups, and {source.path} has none")

    from hopcast.plan import tables, wording
    from hopcast.plan.plan import make_plan

    made = make_plan(case, options, calibration, shows_progress)
    table = tables.link_table(made)
    table.attrs.update(source="hopcast plan", notes=list(wording.remarks(made)))
    if files.report:
        from hopcast.report.plan_report import write_plan_report

        write_plan_report(made, files.report)
    if files.breaks:
        breaks = tables.break_table(made)
        breaks.attrs["source"] = table.attrs["source"]
        write_output(tables.BREAKS, breaks, files.breaks)
    write_output(tables.LINK_LOADS, table, files.links)
    return table, made
