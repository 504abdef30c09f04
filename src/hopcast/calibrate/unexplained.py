"""What a measured path shows beyond its floor and the waits that the file's own traffic causes.

Nothing says where on the path that arises, or in which direction of a round trip. The fit's random delays are
a guess at it, so they explain nothing here.
"""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from hopcast.base.arrays import Floats
from hopcast.base.units import format_time
from hopcast.calibrate.sample import Sample
from hopcast.formats.measurements.floor import ROUNDING_SHARE
from hopcast.network.measured_path import MeasuredPath
from hopcast.tables.statistics import QUANTILES, TARGETS, slo_name
from hopcast.tables.value_text import loss_text

# A path that shows under this share of the waits that its file predicts did not carry that traffic.
LEAST_SHARE_OF_WAITS = 0.5
# A path is named if its latency is off by this share, or it loses this much more than its file explains.
NOTABLE_SHARE = 0.25
NOTABLE_LOSS = 0.001
MOST_NAMED = 5
# A node's fixed delay up to this is ordinary, and taken to be the same both ways.
ORDINARY_NODE_S = 100e-6
# Noise, such as the delays of several nodes, has a p90 of at most this many times its p25. A queue has more.
MOST_NOISE_RATIO = 2
# The p90 of a queue's waits lies about this many times their mean above their middle.
RISE_TO_P90 = 1.5
# Where TCP fills a port to the first share, its simulated waits may be off by the second.
FULL_LOAD = 0.95
TCP_ERROR = 0.1


def _first_known(*values: float) -> float:
    return next((value for value in values if not math.isnan(value)), math.nan)


class Unexplained:
    def __init__(self, path: MeasuredPath) -> None:
        self.path = path
        self.sample = Sample(path.measured, path.stated_s)
        self._rare_s: dict[int, Floats] = {}
        standing_s = path.steady.get("min_s", path.idle_s) - path.idle_s
        ordinary_s = ORDINARY_NODE_S * (len(path.there) + len(path.back))
        self.floor_s = min(path.stated_s, self.sample.floor_s)
        """What the path surely takes. That of a round trip is split as the equipment splits it."""
        if path.lacks_delay or not path.back:
            self.floor_s = max(self.sample.floor_s - standing_s, self.floor_s)
        elif self.sample.floor_s <= path.stated_s + ordinary_s:
            self.floor_s = self.sample.floor_s
        self.fitted_floor_s = path.idle_s - self.floor_s
        """What the equipment's fixed delays add to that floor, or lack of it."""

    @property
    def is_faster_than_stated(self) -> bool:
        """Whether its links pass a packet on before it is sent in full, as token buckets do."""
        return self.sample.floor_s < (1 - ROUNDING_SHARE) * self.path.stated_s

    @cached_property
    def lacks_traffic(self) -> bool:
        """Whether packets waited far less than the file's traffic would make them."""
        waits_s = self.path.steady.get("mean_s", math.nan) - self.path.idle_s
        most_s = self.sample.mean_s - self.floor_s
        return most_s < LEAST_SHARE_OF_WAITS * waits_s and waits_s > NOTABLE_SHARE * self.path.idle_s

    def _explained(self, statistic: str) -> float:
        """Return what the file's traffic adds to a latency's floor, or the variance or loss it causes."""
        if self.lacks_traffic or statistic not in self.path.steady:
            return 0.0
        return self.path.steady[statistic] - (0 if statistic in ("variance_s2", "loss") else self.path.idle_s)

    def _beyond(self, statistic: str, value: float) -> float:
        return (
            value - self._explained(statistic) - (0 if statistic in ("variance_s2", "loss") else self.floor_s)
        )

    @cached_property
    def seen(self) -> Floats:
        """By target, what the sample itself had. It is NaN where too few packets stand behind a statistic."""
        return np.array([self._beyond(name, self.sample.seen(name)) for name in TARGETS])

    @cached_property
    def loss(self) -> float:
        return max(self.path.measured.get("loss", 0) - self._explained("loss"), 0)

    @cached_property
    def uppers(self) -> Floats:
        """By target, the upper end of the whole measured statistic."""
        return np.array([self.sample.upper(name, self.loss) for name in TARGETS])

    @cached_property
    def at_most(self) -> tuple[Floats, Floats]:
        """By target, return the shift and the spread that it may add to a flow.

        A shift adds to the statistic. A spread is a tail's distance from the mean. Independent waits seldom
        peak together, so it adds to the flow's own as the sides of a right triangle do.
        """
        shifts = np.array([self._beyond(*each) for each in zip(TARGETS, self.uppers, strict=True)])
        spreads_s = np.zeros(len(TARGETS))
        mean_s = self.sample.mean_s
        for name in QUANTILES:
            column = TARGETS.index(name)
            own_s = self._explained(name) - self._explained("mean_s")
            tail_s = self.uppers[column] - mean_s
            if 0 < tail_s < math.inf:
                shifts[column] = self._beyond("mean_s", mean_s)
                spreads_s[column] = math.sqrt(max(tail_s**2 - max(own_s, 0) ** 2, 0))
        return np.maximum(shifts, 0), spreads_s

    def rare_s(self, parts: int) -> Floats:
        """By target, return what its rare waits add to a flow that has so many such parts in a row.

        Pauses that each part has too seldom for a quantile may together be common enough.
        """
        if parts not in self._rare_s:
            self._rare_s[parts] = np.array([self._rare_in_s(name, parts) for name in TARGETS])
        return self._rare_s[parts]

    def _rare_in_s(self, statistic: str, parts: int) -> float:
        if parts < 2 or QUANTILES.get(statistic, 0) < QUANTILES["p90_s"]:
            return 0.0
        level = 1 - (1 - QUANTILES[statistic]) / parts + self.loss
        if level >= 1:
            return math.inf
        if not self.sample.has_latencies:
            return 0.0
        explained_s = 0.0
        if "min_s" in self.path.steady and not self.lacks_traffic:
            explained_s = Sample(self.path.steady, 0).at_level_s(level) - self.path.idle_s
        return self.sample.at_level_s(level) - self.floor_s - explained_s

    @cached_property
    def spare_floor_s(self) -> float:
        """The part of its fastest packets' time that the file does not state. A hidden service fits in it."""
        return max(self.sample.floor_s - self.path.stated_s, 0)

    def _waits_s(self, statistic: str) -> float:
        """Return what a measured latency has beyond the fastest packets and the file's waits, or NaN."""
        explained_s = self._explained(statistic) - self._explained("min_s")
        measured_s = self.path.measured.get(statistic, math.nan)
        if max(self.path.loads) >= FULL_LOAD:
            explained_s *= 1 + TCP_ERROR
        return measured_s - self.sample.floor_s - explained_s

    @cached_property
    def most_wait_s(self) -> float:
        """The most that its packets wait on average, beyond what the file explains."""
        most_s = self._waits_s("mean_s") + self.sample.mean_error_s
        return max(_first_known(most_s, math.inf), 0)

    @cached_property
    def queue_like_s(self) -> float:
        """The mean wait that a queue which the file lacks could have.

        Noise delays all packets about alike, and rare pauses leave p90 alone. Neither is a queue.
        """
        if not self.sample.has_latencies:
            return 0.0
        mean_s, p25_s, p50_s, p90_s, p99_s = map(
            self._waits_s, ("mean_s", "p25_s", "p50_s", "p90_s", "p99_s")
        )
        middle_s = _first_known(p50_s, mean_s, 0)
        variance_s2 = self._beyond("variance_s2", self.path.measured.get("variance_s2", math.nan))
        by_jitter_s = middle_s + 1.3 * math.sqrt(max(variance_s2, 0))
        p90_s = _first_known(p90_s, (middle_s + p99_s) / 2, by_jitter_s, 2.3 * middle_s, 0)
        p25_s = _first_known(p25_s, middle_s - (p90_s - middle_s) / 2)
        beyond_noise_s = p90_s - MOST_NOISE_RATIO * max(p25_s, 0)
        if self.path.measured.keys().isdisjoint(("min_s", "p25_s")):  # nothing shows that it is noise
            beyond_noise_s = max(beyond_noise_s, (p90_s - middle_s) / RISE_TO_P90)
        return max(min(_first_known(mean_s, p90_s / 2), beyond_noise_s), 0)

    @property
    def source(self) -> str:
        """How a sentence names this measurement."""
        return f"the round trips {self.path.name}" if self.path.back else f"the probe of {self.path.name}"

    def disagreement(self) -> tuple[float, str] | None:
        """Return how badly the file fails to explain the path, and in what."""
        measured = self.path.measured
        if self.lacks_traffic:
            waited = f"{format_time(self.sample.mean_s)}, where the file's traffic gives"
            steady = format_time(self.path.steady["mean_s"])
            return 1.0, f"the mean is only {waited} {steady}. Did that traffic run?"
        faults = []
        latencies = [name for name in ("mean_s", *QUANTILES) if self._share_off(name) > NOTABLE_SHARE]
        if latencies:
            name = max(latencies, key=lambda name: self.seen[TARGETS.index(name)])
            explained = format_time(self.floor_s + self._explained(name))
            text = (
                f"{slo_name(name)} is {format_time(measured[name])}, of which the file explains {explained}"
            )
            faults.append((self._share_off(name), text))
        if (beyond := self.seen[TARGETS.index("loss")]) > NOTABLE_LOSS:
            explained = loss_text(self._explained("loss"))
            text = f"the loss is {loss_text(measured['loss'])}, of which the file explains {explained}"
            faults.append((100 * beyond, text))
        if not faults:
            return None
        return max(faults)[0], "; ".join(text for _, text in faults) + "."

    def _share_off(self, latency: str) -> float:
        """A low quantile counts against the mean, beside which it may be of no account."""
        explained_s = self.floor_s + max(self._explained(latency), self._explained("mean_s"))
        return float(self.seen[TARGETS.index(latency)]) / max(explained_s, 1e-9)


def disagreements(paths: Sequence[MeasuredPath]) -> list[str]:
    """Return a sentence for each of the paths that the network file explains least."""
    found = [(each.source, each.disagreement()) for each in map(Unexplained, paths)]
    worst = sorted(((*fault, source) for source, fault in found if fault), key=lambda each: -each[0])
    lines = [f"In {source}, {text}" for _, text, source in worst[:MOST_NAMED]]
    if len(worst) > MOST_NAMED:
        lines.append(f"{len(worst) - MOST_NAMED:,} more measured paths differ from the file, by less.")
    return lines
