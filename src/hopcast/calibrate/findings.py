"""What the terminal and the report both say about a calibration."""

from collections.abc import Iterator

from hopcast.base.errors import some
from hopcast.base.units import format_size
from hopcast.calibrate.whole_fit import Calibrated
from hopcast.formats.equipment_file import device_keys, link_keys
from hopcast.network.evidence import LEAST_HELD_OUT, Calibration, Errors, FitEvidence, Term
from hopcast.network.model import DEFAULT_KIND
from hopcast.tables.statistics import slo_name
from hopcast.tables.value_text import loss_text

ERROR_HEADINGS = ("statistic", "measurements", "error before", "error after", "90% interval")
ERROR_MEANING = "An error is the median relative one. That of the loss is the mean, in points."
MOST_LISTED_CABLES = 20
# An error this large stands for a simulation that delivered nothing, or could not be run.
NO_ANSWER_FROM = 1e6


def _owner(term: Term) -> str:
    if not isinstance(term, str):
        return f"link {term[0]}-{term[1]}"
    return "each node" if term == DEFAULT_KIND else f"each {term}"


def fitted_lines(calibration: Calibration) -> list[str]:
    equipment = calibration.equipment
    lines = []
    for kind, device in equipment.devices.items():
        keys = device_keys(device)
        known_cores = keys.pop("flow_cores", {})
        values = [key if value is True else f"{key} {value}" for key, value in keys.items()]
        values += [f"{flow} on core {core}" for flow, core in known_cores.items()]
        lines.append(f"{_owner(kind)}: {', '.join(values) or 'nothing beyond its file'}")
    cables = []
    for cable in dict.fromkeys([*equipment.own_links, *equipment.cable_delays_s]):
        values = [f"{key} {value}" for key, value in link_keys(equipment, cable).items()]
        cables.append(f"{_owner(cable)}: {', '.join(values)}")
    lines += cables[:MOST_LISTED_CABLES]
    if len(cables) > MOST_LISTED_CABLES:
        lines.append(f"the values of {len(cables) - MOST_LISTED_CABLES:,} more links")
    return lines


def open_lines(calibration: Calibration) -> Iterator[str]:
    """What the measurements do not fix."""
    evidence = calibration.evidence or FitEvidence()
    for kind, device in calibration.equipment.devices.items():
        if kind not in evidence.most_packets_per_s:
            yield f"anything of {_owner(kind)}, since no measured path has one"
            continue
        if kind in evidence.least_buffers_bits:
            least = format_size(evidence.least_buffers_bits[kind])
            yield f"the buffer of {_owner(kind)}, where a port states none: it may be {least} or more"
        if not device.packets_per_s:
            most = float(f"{evidence.most_packets_per_s[kind]:.3g}")
            yield f"the packet rate of {_owner(kind)}: it kept up with {most:,.10g} packets/s"
    if terms := evidence.confounded_terms():
        yield f"how the fixed delay divides among {some(map(_owner, terms), 8)}: only sums were measured"
    if evidence.has_open_cables:
        yield "the delay of a link that states none and is on no measured path"


def _percent(share: float) -> str:
    return f"{float(f'{100 * share:.3g}'):,.10g}%" if share < NO_ANSWER_FROM else "no answer"


def _points(difference: float) -> str:
    return f"{100 * difference:.2f} points" if difference < NO_ANSWER_FROM else "no answer"


def error_cells(name: str, errors: Errors, count: int) -> list[str]:
    if name == "loss":
        before, after = map(_points, (errors.before, errors.after))
        return [
            "loss",
            f"{count:,}",
            before,
            after,
            f"up to {loss_text(errors.upper**2)} where none is predicted",
        ]
    interval = f"{errors.lower:.3g} to {errors.upper:.3g} times"
    return [slo_name(name), f"{count:,}", _percent(errors.before), _percent(errors.after), interval]


def error_rows(calibrated: Calibrated) -> list[list[str]]:
    counts = calibrated.comparison["statistic"].value_counts()
    errors = (calibrated.calibration.evidence or FitEvidence()).errors
    return [error_cells(name, own, own.held_out or int(counts[name])) for name, own in errors.items()]


def caveats(calibrated: Calibrated) -> list[str]:
    evidence = calibrated.calibration.evidence or FitEvidence()
    lines = list(calibrated.notes)
    if evidence.has_round_trips:
        lines.append("Round trips were compared with the simulated way there and back.")
    if all(errors.held_out < LEAST_HELD_OUT for errors in evidence.errors.values()):
        lines.append(f'On other paths or loads, a plain "meets" needs {LEAST_HELD_OUT} or more measurements.')
    return lines


def summary_lines(calibrated: Calibrated) -> list[str]:
    """For a forecast that calibrated first."""
    errors = [f"{name} {before} and {after}" for name, _, before, after, _ in error_rows(calibrated)]
    lines = [
        f"Fitted to the probes: {'; '.join(fitted_lines(calibrated.calibration))}.",
        f"The errors on {calibrated.check}, without and with that: {'; '.join(errors)}.",
    ]
    if unfixed := list(open_lines(calibrated.calibration)):
        lines.append(f"The probes do not fix {'; nor '.join(unfixed)}.")
    return lines + caveats(calibrated)
