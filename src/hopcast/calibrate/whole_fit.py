"""A whole calibration: the fit, its errors on what it did not see, and what it leaves open."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from hopcast.base.arrays import Flags, Floats
from hopcast.base.errors import HopcastError
from hopcast.base.parallel import Report
from hopcast.base.seeds import stream
from hopcast.calibrate import left_open
from hopcast.calibrate.far_tail import with_measured_tail
from hopcast.calibrate.fit_errors import errors_by_statistic
from hopcast.calibrate.fitter import Fitter, plain_devices
from hopcast.calibrate.limits import check_can_be_calibrated
from hopcast.calibrate.measured_networks import MeasuredNetwork, Measurements
from hopcast.calibrate.measured_paths import with_measured_paths
from hopcast.calibrate.network_fit import NetworkFit
from hopcast.calibrate.odd_paths import odd_path_lines
from hopcast.calibrate.round_trips import ECHO
from hopcast.calibrate.saturation import without_unseen_saturation
from hopcast.calibrate.trial_runs import TrialRuns, Window
from hopcast.formats.equipment_file import equipment_text, parse_equipment
from hopcast.network.equipment import Equipment
from hopcast.network.evidence import Calibration, FitEvidence
from hopcast.tables.statistics import TARGETS

# From this many networks on, some are set aside for the errors, and the fit is not repeated.
MANY_NETWORKS = 36
MOST_FITTED_NETWORKS = 48
MOST_SET_ASIDE_NETWORKS = 30
NETWORK_FOLDS = 3
FLOW_FOLDS = 5
MOST_MEASURED_FLOWS = 5000
# If a larger share of the paths is unexplained, their errors are the usual ones.
MOST_ODD_SHARE = 0.25
SEEN = "what the fit did see"


@dataclass(frozen=True)
class Options:
    source: str
    """What was measured."""
    window: Window | None = None
    fits_cables: bool = True
    seed: int = 0
    progress: Report | None = None


@dataclass(frozen=True)
class Calibrated:
    calibration: Calibration
    """As its file has it, with the values rounded."""
    comparison: pd.DataFrame
    """For each measured statistic of the flows that give the errors: `measured`, `before` and `after`."""
    check: str
    """What the errors are of, as a phrase."""
    notes: list[str]


@dataclass(frozen=True)
class _Split:
    fitted: Flags
    folds: list[Flags]
    """Rows that are left out of a fit in turn, if any."""
    set_aside: Flags
    """Rows that no fit sees."""
    check: str


def _split(measurements: Measurements, seed: int) -> _Split:
    measured = measurements.is_measured
    nothing = np.zeros_like(measured)
    rng = stream(seed, "calibration")
    networks = rng.permutation(measurements.numbers_of(measured))

    def of_networks(numbers: Sequence[int]) -> Flags:
        return measured & np.isin(measurements.network_of, numbers)

    if len(networks) >= MANY_NETWORKS:
        count = min(2 * len(networks) // 3, MOST_FITTED_NETWORKS)
        fitted = networks[:count].tolist()
        others = networks[count:][:MOST_SET_ASIDE_NETWORKS].tolist()
        check = f"{len(others)} networks that the fit to {len(fitted)} others did not see"
        return _Split(of_networks(fitted), [], of_networks(others), check)
    if len(networks) >= NETWORK_FOLDS:
        folds = [of_networks(networks[fold::NETWORK_FOLDS].tolist()) for fold in range(NETWORK_FOLDS)]
        return _Split(measured, folds, nothing, "networks that the fit did not see, a third at a time")
    flows = rng.permutation(np.flatnonzero(measured))
    if len(flows) == 1:
        return _Split(measured, [], nothing, SEEN)
    rows = np.arange(len(measured))
    folds = [np.isin(rows, flows[fold::FLOW_FOLDS]) for fold in range(min(FLOW_FOLDS, len(flows)))]
    return _Split(measured, folds, nothing, f"flows that the fit did not see, in {len(folds)} turns")


def _comparison(measurements: Measurements, rows: Flags, before: Floats, after: Floats) -> pd.DataFrame:
    keys = [
        (network.name, flow.name.partition(ECHO)[0])
        for network in measurements.networks
        for flow in network.flows
    ]
    row, column = np.nonzero(rows[:, None] & ~np.isnan(measurements.values))
    table = pd.DataFrame([keys[index] for index in row], columns=["network", "flow"])
    values = {"measured": measurements.values, "before": before, "after": after}
    return table.assign(
        statistic=np.array(TARGETS)[column], **{name: each[row, column] for name, each in values.items()}
    )


@dataclass(frozen=True)
class _Fit:
    equipment: Equipment
    least_buffers_bits: dict[str, float]
    after: Floats
    """What it predicts. With `is_held_out`, a fit that did not see them predicts the usual rows."""
    usual: Flags
    """The rows whose errors stand for those of other flows."""
    is_held_out: bool
    notes: Sequence[str] = ()


def _fit_to_several(measurements: Measurements, split: _Split, runs: TrialRuns, options: Options) -> _Fit:
    fitter = Fitter(measurements, split.fitted, runs, options.fits_cables)
    seen = measurements.is_measured & ~split.set_aside

    def checked_in_full(found: Equipment, rows: Flags) -> Equipment:
        unsaturated = without_unseen_saturation(found, measurements, rows, runs)
        return with_measured_tail(unsaturated, measurements, rows & split.fitted, runs)

    equipment = checked_in_full(fitter.best.equipment, seen)
    checked = split.set_aside if split.set_aside.any() else split.fitted
    after = runs.full(equipment, [] if split.folds else measurements.numbers_of(checked))
    for fold in split.folds:
        own = checked_in_full(fitter.fitted_to(split.fitted & ~fold).equipment, seen & ~fold)
        after[fold] = runs.full(own, measurements.numbers_of(fold))[fold]
    least_bits = left_open.least_buffers_bits(fitter.search, fitter.best)
    return _Fit(equipment, least_bits, after, checked, bool(split.folds) or bool(split.set_aside.any()))


def _fit_to_one(measurements: Measurements, split: _Split, runs: TrialRuns, options: Options) -> _Fit:
    """A path with values of its own, or one of a few that do not fit, says nothing about the others."""
    fit = NetworkFit(measurements, runs, options.fits_cables)
    best = fit.best
    equipment = best.equipment
    usual = split.fitted & ~best.crosses(set(equipment.own_links))
    if (usual & best.unexplained).sum() <= MOST_ODD_SHARE * usual.sum():
        usual &= ~best.unexplained
    after = best.predicted.copy()
    is_held_out = bool(usual.sum() > 1)
    for fold in split.folds if is_held_out else ():
        if (fold & usual).any() and (usual & ~fold).any():
            after[fold & usual] = fit.predicted_from(usual & ~fold)[fold & usual]
    least_bits = left_open.least_buffers_bits(*fit.search_at_best())
    notes = odd_path_lines(measurements, best)
    return _Fit(equipment, least_bits, after, usual if usual.any() else split.fitted, is_held_out, notes)


def calibrate(parts: Sequence[MeasuredNetwork], options: Options) -> Calibrated:
    for part in parts:
        check_can_be_calibrated(part.network)
    measurements = Measurements(parts)
    if not measurements.is_measured.any():
        raise HopcastError(
            "nothing that was measured can be fitted: a maximum, or a quantile of few packets, is too little"
        )
    split = _split(measurements, options.seed)
    if split.fitted.sum() > MOST_MEASURED_FLOWS:
        raise HopcastError(
            f"{split.fitted.sum():,} flows are to be fitted, and the limit is {MOST_MEASURED_FLOWS:,}"
        )
    runs = TrialRuns(
        measurements, measurements.numbers_of(split.fitted), options.window, options.seed, options.progress
    )
    checked = split.set_aside if split.set_aside.any() else split.fitted
    before = runs.full(Equipment(dict(plain_devices(measurements))), measurements.numbers_of(checked))
    if len(parts) == 1:
        fit = _fit_to_one(measurements, split, runs, options)
    else:
        fit = _fit_to_several(measurements, split, runs, options)
    equipment = fit.equipment
    errors = errors_by_statistic(
        (before[fit.usual], fit.after[fit.usual]),
        measurements.values[fit.usual],
        measurements.stated_s[fit.usual],
        measurements.network_of[fit.usual],
        fit.is_held_out,
    )

    has_open_cables = options.fits_cables and left_open.has_open_cables(measurements, equipment)
    evidence = FitEvidence(
        errors,
        fit.least_buffers_bits,
        measured_sums=left_open.measured_sums(measurements, split.fitted, equipment, has_open_cables),
        has_open_cables=has_open_cables,
        has_round_trips=any(part.round_trips for part in parts),
    )
    found = Calibration(equipment, options.source, evidence)
    rounded = parse_equipment(
        equipment_text(with_measured_paths(found, measurements, split.fitted | checked))
    )
    notes = list(fit.notes)
    if unused := len(measurements.numbers_of(measurements.is_measured & ~split.fitted & ~checked)):
        notes.append(f"{unused:,} more networks were not used, to save time. --seed picks others.")
    comparison = _comparison(measurements, checked, before, fit.after)
    check = split.check if fit.is_held_out else SEEN
    return Calibrated(replace(rounded, is_edited=False), comparison, check, notes)
