"""Fits of the equipment to all measurements or to some of them, which share their simulations."""

from dataclasses import replace

from hopcast.base.arrays import Flags
from hopcast.calibrate.measured_networks import Measurements
from hopcast.calibrate.parameters import on_grid
from hopcast.calibrate.round_trips import ECHO
from hopcast.calibrate.search import Candidate, Search, with_device
from hopcast.calibrate.shifts import Shifts
from hopcast.calibrate.trial_runs import Anchor, Devices, TrialRuns
from hopcast.network.equipment import Device

# The first anchor of thinned runs has buffers of this time, so that no queue grows for ever.
FIRST_BUFFER_S = 0.01
# In doublings.
FINE_STEPS = (1 / 4, 1 / 8, 1 / 16, 1 / 32)
FOLD_STEPS = (1 / 4,)


class Fitter:
    def __init__(self, measurements: Measurements, rows: Flags, runs: TrialRuns, fits_cables: bool) -> None:
        """`rows` are all that any fit may look at.

        The anchors lie at what those rows suggest. They correct the short runs, and know no measurement.
        """
        self._measurements = measurements
        self._rows = rows
        self._runs = runs
        self.shifts = Shifts(measurements, fits_cables)
        # Until a full run corrects the trials, only what those can show counts.
        self._shown = replace(measurements, simulated_packets=runs.packets)
        self._shown_shifts = Shifts(self._shown, fits_cables)
        kinds = {kind for network in measurements.networks for kind in network.kinds.values()} - {ECHO}
        self._plain: Devices = tuple((kind, Device()) for kind in sorted(kinds))
        self._first_anchor: Anchor | None = None
        if runs.thinning > 1:
            self._first_anchor = self._anchor_at(self._with_buffers())
        rough = self._rough(rows)
        self._anchor = self._anchor_at(rough)
        self.search = self._search(rows, self._anchor)
        self.best = self._polished(self.search, rough, FINE_STEPS)

    def _search(self, rows: Flags, anchor: Anchor | None) -> Search:
        return Search(self._measurements, rows, self._runs, self.shifts, anchor)

    def _rough(self, rows: Flags) -> Candidate:
        return Search(self._shown, rows, self._runs, self._shown_shifts, self._first_anchor).grown(
            self._plain
        )

    def _with_buffers(self) -> Candidate:
        search = self._search(self._rows, None)
        devices = self._plain
        for kind, device in self._plain:
            if (scales := search.scales(kind)) and scales.lacks_buffers:
                buffer_bits = on_grid(FIRST_BUFFER_S * scales.rate_bps, 1)
                devices = with_device(devices, kind, replace(device, buffer_bits=buffer_bits))
        return search.best_of([devices])

    def _anchor_at(self, candidate: Candidate) -> Anchor:
        numbers = self._measurements.numbers_of(self._rows)
        (trial,) = self._runs.trials([candidate.devices], numbers)
        full = self._runs.full(candidate.equipment, numbers)
        return Anchor(trial, self.shifts.removed(full, candidate.shifts.values))

    def _polished(self, search: Search, rough: Candidate, steps: tuple[float, ...]) -> Candidate:
        best = search.refined(search.with_cores(search.best_of([rough.devices])), steps)
        return search.with_fewest_shifts(search.pruned(best))

    def fitted_to(self, rows: Flags) -> Candidate:
        """A fit from the start, to some of the rows. It stops at larger steps than `best` does."""
        rough = self._rough(rows)
        return self._polished(self._search(rows, self._anchor), rough, FOLD_STEPS)
