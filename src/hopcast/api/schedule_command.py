"""`hopcast schedule`, from its options to its files."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from hopcast.api.checks import check_quantity, file_errors
from hopcast.api.inputs import NetworkSource
from hopcast.api.outputs import NETWORK_ENDINGS, REPORT_ENDINGS, SCRIPT_ENDINGS, Outputs, Writer
from hopcast.base import units
from hopcast.base.errors import HopcastError, some
from hopcast.base.files import expanded
from hopcast.base.progress import progress_line
from hopcast.formats.network_file.document import Document
from hopcast.formats.network_file.stated import stated_in
from hopcast.formats.network_file.values import MAX_QUEUES
from hopcast.formats.readers import Case
from hopcast.network.gates import USUAL_QUEUES
from hopcast.network.model import Network
from hopcast.network.what_if import failure_named
from hopcast.predict.assumptions import link_doubts, unused_kinds
from hopcast.schedule.request import Request
from hopcast.trained.shipped_models import SHIPPED, SIMULATION

# The search and the writers are loaded after the input has been read, and by no other command.
if TYPE_CHECKING:
    from hopcast.formats.writers.content import Content
    from hopcast.schedule.outcome import Outcome

Classes = str | int | Iterable[int] | None
LOST_COMMENTS = "The scheduled file has lost its comments and anchors: the input has YAML of an unusual form."


@dataclass(frozen=True)
class ScheduleOptions:
    fail: Sequence[str]
    gate: Classes
    shape: Classes
    time_limit_s: float


@dataclass(frozen=True)
class ScheduleFiles:
    network: Path | None = None
    taprio: Path | None = None
    report: Path | None = None


@file_errors()
def schedule(
    source: NetworkSource, options: ScheduleOptions, files: ScheduleFiles, shows_progress: bool
) -> tuple["Outcome", str]:
    """Return what is proved, and the text of the scheduled file."""
    check_quantity("time_limit_s", options.time_limit_s, units.time_s, "1ms", "24h")
    gated = _classes("--gate", options.gate)
    shaped = _classes("--shape", options.shape)
    if both := sorted((gated or frozenset()) & (shaped or frozenset())):
        raise HopcastError(f"--gate and --shape both name class {some(both)}: give each class one of them")
    wanted = {"output": (files.network, NETWORK_ENDINGS), "report": (files.report, REPORT_ENDINGS)}
    case, document = _read(source, Outputs(source.files, **wanted))
    _check_queues(case.network, {"--gate": gated, "--shape": shaped})
    failures = [failure_named(case.network, name) for name in options.fail]
    failed_links = frozenset(link for failure in failures for link in failure.links)

    from hopcast.bounds.guarantees import guarantees
    from hopcast.formats.writers.scheduled_file import scheduled_file
    from hopcast.formats.writers.taprio import Scripts
    from hopcast.schedule.outcome import Outcome, flow_table, unproved_limits, written_setbacks
    from hopcast.schedule.repair import surviving
    from hopcast.schedule.search import find_schedule

    if failed_links and not surviving(case.network, failed_links)[0].flows:
        raise HopcastError(
            f"{source.path}: without {some(options.fail)} no flow has a path, so nothing is left"
        )
    scripts = _script_paths(case, files.taprio)
    wanted |= {_script_option(path): (path, SCRIPT_ENDINGS) for path in scripts.values()}
    outputs = Outputs([*source.files, *source.files_behind(case)], **wanted)
    path = expanded(files.network) if files.network else source.path
    path = path if path.suffix.lower() in NETWORK_ENDINGS else path.with_suffix(NETWORK_ENDINGS[0])
    content = _content(source, case, document, None if outputs.is_stream("output") else path.parent)
    stated = stated_in(document, case.network)
    with progress_line(shows_progress) as show:
        found = find_schedule(
            Request(
                case.network,
                stated_classes=stated.classes,
                stated_schedulers=stated.schedulers,
                stated_queues=stated.queues,
                gated_classes=gated,
                shaped_classes=shaped,
                failed_links=failed_links,
                time_limit_s=options.time_limit_s,
                on_progress=show,
            )
        )
        show("writing the file, and reading it back")
        written = scheduled_file(document, content, case.network, found.network, path)
        show("proving it")
        network = written.network
        proof = guarantees([network], link_doubts=[link_doubts(case, network)])

    table = flow_table(case.network, found, network, proof.flows)
    setbacks = written_setbacks(found, network)
    outcome = Outcome(network, table, setbacks, tuple(dict.fromkeys(each.name for each in failures)))
    notes = [*case.notes, *unused_kinds(network), *unproved_limits(network)]
    if written.lost_comments:
        notes.append(LOST_COMMENTS)
    text = written.text(outcome.status, _remarks(source, case, outcome))
    writers: dict[str, Writer] = {
        "output": partial(_write_text, text),
        "report": partial(_write_report, outcome),
    }
    if scripts:
        commands = Scripts(network, outcome.credits_bits, outcome.status, outcome.is_proved)
        notes += commands.notes
        writers |= {
            _script_option(path): partial(_write_text, commands.text(node)) for node, path in scripts.items()
        }
    table.attrs.update(source="hopcast schedule", notes=notes)
    outputs.write(**writers)
    return outcome, text


def _classes(option: str, given: Classes) -> frozenset[int] | None:
    """Return the classes of a text such as '0', '1-5', '1,3' or 'none'."""
    if given is None:
        return None
    text = (
        ",".join(map(str, given))
        if isinstance(given, Iterable) and not isinstance(given, str)
        else str(given)
    )
    if text.strip().lower() == "none" or not (text or isinstance(given, str)):
        return frozenset()
    classes: set[int] = set()
    for part in text.split(","):
        match = re.fullmatch(r"\s*([0-9]{1,2})(?:\s*(?:-|\.\.)\s*([0-9]{1,2}))?\s*", part)
        if not match or not int(match[1]) <= int(match[2] or match[1]) < MAX_QUEUES:
            raise HopcastError(
                f"{option} takes classes from 0 to {MAX_QUEUES - 1}, such as 0 or 1-5, and not {given!r}"
            )
        classes.update(range(int(match[1]), int(match[2] or match[1]) + 1))
    return frozenset(classes)


def _check_queues(network: Network, classes: Mapping[str, frozenset[int] | None]) -> None:
    """Refuse an option that names a class for which no port has a queue."""
    queues = max(max(link.max_queues or USUAL_QUEUES, len(link.queues)) for link in network.links)
    queues = max(queues, *(flow.traffic_class + 1 for flow in network.flows))
    for option, named in classes.items():
        if named and max(named) >= queues:
            raise HopcastError(
                f"{option} names class {max(named)}, but the ports have queues only for 0 to {queues - 1}"
            )


def _read(source: NetworkSource, outputs: Outputs) -> tuple[Case, Document]:
    """Refuse what no network file can hold, and what the bounds do not take."""
    if source.path.is_dir():
        raise HopcastError(f"{source.path}: a schedule takes one network, not a folder of them")
    (case,) = source.read(outputs)
    if case.document is None:
        raise HopcastError(f"{source.path} is HVNet's JSON, which has no deadlines: give a network file")
    if transfers := [flow.name for flow in case.network.transfer_flows.values()]:
        raise HopcastError(
            f"{source.path}: no bound covers a network with transfers, such as {some(transfers)}. "
            "Schedule it with Poisson flows in their place."
        )
    if parallel := [link.cable_name for link in case.network.links if link.number > 1]:
        raise HopcastError(
            f"{source.path} has parallel links, such as {parallel[0]}, which the scheduled file cannot hold. "
            "Keep one of them, or put a node into the others."
        )
    return case, case.document


def _script_paths(case: Case, folder: Path | None) -> dict[str, Path]:
    """By node. One that has failed gets a file too, which replaces that of an earlier schedule."""
    from hopcast.formats.writers.taprio import script_names

    return {node: folder / name for node, name in script_names(case.network).items()} if folder else {}


def _script_option(path: Path) -> str:
    return f"taprio's {path.name}"


def _content(source: NetworkSource, case: Case, document: Document, folder: Path | None) -> "Content":
    """Return what the files and the options say, for a network file in this folder."""
    from hopcast.formats.writers.content import move_traces, moved_path, set_link_rate, standing_alone

    content = standing_alone(document, case.network.name)
    if all(link.rate_bps == source.link_rate_bps for link in case.network.links):
        set_link_rate(content, case.network.links[0].rate_bps)
    move_traces(content, document.flows_folder, folder)
    if case.model and case.model.strip().lower() not in (SIMULATION, *SHIPPED):
        content["model"] = moved_path(case.model.strip(), source.path.parent, folder)
    return content


def _remarks(source: NetworkSource, case: Case, outcome: "Outcome") -> list[str]:
    """Return what the scheduled file itself no longer shows."""
    is_converted = source.flows or source.path.suffix.lower() not in NETWORK_ENDINGS
    remarks = list(case.notes) if is_converted else []
    if outcome.failures:
        remarks.append(f"Failed, and left out: {', '.join(outcome.failures)}.")
        remarks.append(f"Cut off by that, and left out: {', '.join(outcome.cut_off) or 'no flow'}.")
    return remarks


def _write_text(text: str, path: Path) -> None:
    path.write_text(text, encoding="utf-8", newline="")


def _write_report(outcome: "Outcome", path: Path) -> None:
    from hopcast.report.schedule_report import write_schedule_report

    write_schedule_report(outcome, path)
