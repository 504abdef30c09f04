"""The simulations of a calibration: short runs for the many trials, and full ones that correct them.

A network whose traffic is too slow to show in a short run is thinned instead. All its rates and buffers are
divided by one factor, so its queues fill and drain at the same times with fewer packets.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hopcast.base.arrays import Floats
from hopcast.base.errors import HopcastError
from hopcast.base.parallel import Report, in_parallel, usable_cores
from hopcast.calibrate.measured_networks import LOSS, MINIMUM, TIMES, VARIANCE, Measurements
from hopcast.calibrate.round_trips import ECHO
from hopcast.calibrate.tcp_buffers import with_guessed_buffers
from hopcast.network.equipment import Device, Equipment, equipped
from hopcast.network.link import Link
from hopcast.network.mechanics import IDEAL, WEIGHTLESS_CORE
from hopcast.network.model import Network
from hopcast.network.traffic import Trace
from hopcast.network.what_if import scaled
from hopcast.simulate.engine.run import WarmUp, run
from hopcast.simulate.engine.work import MAX_DURATION_S, packet_hops
from hopcast.simulate.late_start import starting_at
from hopcast.simulate.overload import Overload
from hopcast.simulate.timescales import Timescales, idle_hops_s
from hopcast.tables.statistics import QUANTILES, TARGETS

# Budgets in packet-hops. Up to `SHARING_NETWORKS` share the first, and the others are for each network.
TRIAL_WORK = 6e5
FULL_WORK = 4e6
SHARING_NETWORKS = 16
MOST_TRIAL_WORK = 5e7
# No run needs more packets than this for a usual flow.
TRIAL_PACKETS = 20_000
FULL_PACKETS = 200_000
# Small samples justify less work, down to this share. They justify all of it if a usual flow's packets, times
# the number of networks, reach the second number.
LEAST_SHARE_OF_WORK = 0.25
LARGE_SAMPLE = 5000
MOST_THINNING = 64
# A thinned buffer keeps this many packets.
LEAST_THINNED_PACKETS = 8
WARM_UP_SHARE = 0.15
# A run lasts this many times as long as a burst, and as the measured latency varies.
EPISODES = 30
# A measurement that does not count its packets is taken to be a long one.
UNCOUNTED_PACKETS = 1e7
Devices = tuple[tuple[str, Device], ...]


@dataclass(frozen=True)
class Window:
    """The stretch of the offsets' clock that was measured."""

    start_s: float
    duration_s: float


@dataclass(frozen=True)
class RunLength:
    duration_s: float
    warm_up_s: float
    start_s: float = 0.0
    thinning: int = 1


def _least_s(network: Network) -> float:
    """The shortest run that shows its traffic."""
    queues = Timescales.of(Overload.of(network).contained(network)).queues.values()
    return max(max(EPISODES * times.burst_s, 4 * times.cycle_s, 4 * times.lead_s) for times in queues)


def _length(network: Network, duration_s: float) -> RunLength:
    duration_s = min(duration_s, MAX_DURATION_S / 2)
    return RunLength(
        duration_s, WARM_UP_SHARE * duration_s + 2 * float(max(map(np.sum, idle_hops_s(network))))
    )


def _affordable_s(network: Network, work: float, packets: float) -> float:
    usual_per_s = float(np.median([flow.shaped_packets_per_s for flow in network.flows]))
    return min(work / packet_hops(network, 1), packets / usual_per_s)


def full_length(network: Network, window: Window | None, least_s: float = 0.0) -> RunLength:
    """It counts from an empty network, as `simulate` does, unless TCP has to get going first."""
    if window:
        return RunLength(window.duration_s, 0.0, window.start_s)
    length = _length(
        network, max(_affordable_s(network, FULL_WORK, FULL_PACKETS), _least_s(network), least_s)
    )
    return length if network.return_routes else replace(length, warm_up_s=0.0)


def _most_thinning(network: Network) -> int:
    if any(flow.is_tcp or isinstance(flow.traffic, Trace) for flow in network.flows):
        return 1
    largest_bits = max(flow.largest_bits for flow in network.flows)
    places = [queue.buffer_packets or math.inf for link in network.used_links for queue in link.queues]
    places += [(q.buffer_bits or math.inf) / largest_bits for link in network.used_links for q in link.queues]
    places += [flow.shaper.burst_bits / flow.largest_bits for flow in network.flows if flow.shaper]
    return int(max(min(MOST_THINNING, min(places) / LEAST_THINNED_PACKETS), 1))


def trial_length(network: Network, window: Window | None, work: float, least_s: float) -> RunLength:
    if window:
        length = full_length(network, window)
    else:
        length = _length(
            network, max(_affordable_s(network, work, TRIAL_PACKETS), _least_s(network), least_s)
        )
    needed = packet_hops(network, length.duration_s)
    thinning = min(max(int(needed / max(work, TRIAL_WORK / 2)), 1), _most_thinning(network))
    if needed / thinning > MOST_TRIAL_WORK:
        raise HopcastError(
            f"{network.name}: each trial of a calibration would take {needed / thinning:.1e} packet-hops, to "
            f"cover {length.duration_s:.3g} s of its traffic. The limit is {MOST_TRIAL_WORK:.0e}."
        )
    return replace(length, thinning=thinning)


def _thinned(network: Network, factor: int) -> Network:
    least_bits = LEAST_THINNED_PACKETS * max(flow.largest_bits for flow in network.flows)

    def slower(link: Link) -> Link:
        queues = tuple(
            replace(
                queue,
                buffer_packets=queue.buffer_packets and max(round(queue.buffer_packets / factor), 1),
                buffer_bits=queue.buffer_bits
                and max(queue.buffer_bits / factor, min(queue.buffer_bits, least_bits)),
            )
            for queue in link.queues
        )
        slopes_bps = tuple(slope / factor for slope in link.idle_slopes_bps)
        return replace(link, rate_bps=link.rate_bps / factor, queues=queues, idle_slopes_bps=slopes_bps)

    flows = tuple(
        replace(flow, shaper=flow.shaper and replace(flow.shaper, burst_bits=flow.shaper.burst_bits / factor))
        for flow in scaled(network, 1 / factor).flows
    )
    return replace(network, links=tuple(map(slower, network.links)), flows=flows)


def _with_plain_echoes(network: Network) -> Network:
    """The equipment adds nothing on the way to where a round trip turns, and a round trip loads no core."""
    echoes = {node.name for node in network.nodes if node.equipment == ECHO}
    if not echoes:
        return network
    links = (
        replace(link, forwarding=IDEAL, loss=0.0) if link.target in echoes else link for link in network.links
    )
    flows = (replace(flow, core=WEIGHTLESS_CORE) if ECHO in flow.name else flow for flow in network.flows)
    plain = replace(network, links=tuple(links), flows=tuple(flows))
    return _with_room_for_echoes(plain) if network.return_routes else plain


def _with_room_for_echoes(network: Network) -> Network:
    """Return the network with each link faster by what the round trips take of it.

    They are sent far more often than real ones. Among equally fast links, that would decide where TCP queues.
    """
    round_trips = replace(network, flows=tuple(flow for flow in network.flows if ECHO in flow.name))
    links = (
        link if link.processing else replace(link, rate_bps=link.rate_bps * (1 + load))
        for link, load in zip(network.links, round_trips.link_utilisations(), strict=True)
    )
    return replace(network, links=tuple(links))


def simulated(
    network: Network,
    equipment: Equipment,
    length: RunLength,
    seed: int,
    measured_packets: Floats | None = None,
) -> Floats:
    """The statistics of one run. All are NaN if its queues outgrow the memory, or TCP lacks a buffer.

    With `measured_packets`, each flow's minimum is that of so many packets.
    """
    devices = {kind: equipment.devices.get(kind, Device()) for kind in network.kinds.values()}
    real = _with_plain_echoes(equipped(network, replace(equipment, devices=devices)))
    thin = _thinned(real, length.thinning) if length.thinning > 1 else real
    shifted, warm_up = starting_at(thin, length.start_s, length.duration_s)
    values = np.full((len(network.flows), len(TARGETS)), np.nan)
    if length.warm_up_s:
        warm_up = WarmUp(length.warm_up_s)
    try:
        outcome = run(shifted, length.duration_s, seed, warm_up=warm_up)
    except HopcastError:
        return values
    histograms = outcome.histograms
    packets = np.where(histograms.counts > 0, histograms.counts, np.nan)
    means_s = histograms.sums_s / packets
    levels = np.tile([0, *QUANTILES.values(), 1], (len(packets), 1))
    if measured_packets is not None and network.return_routes:
        # A queue that TCP fills drains only rarely, which a long run shows and a small sample does not.
        levels[:, 0] = np.where(measured_packets < packets, 1 / (measured_packets + 1), 0)
    values[:, TIMES] = np.column_stack([means_s, histograms.quantiles_s(levels)])
    values[:, VARIANCE] = np.maximum(histograms.squares_s2(means_s) / packets, 0)
    values[:, LOSS] = outcome.dropped / np.maximum(outcome.dropped + histograms.counts, 1)
    if length.thinning > 1:  # its packets take longer to send than the real ones
        real_s, thin_s = (np.array([hops.sum() for hops in idle_hops_s(each, True)]) for each in (real, thin))
        values[:, TIMES] += (real_s - thin_s)[:, None]
    if measured_packets is not None:
        times_as_many = np.nan_to_num(measured_packets, nan=UNCOUNTED_PACKETS) / packets
        values[:, MINIMUM] = _minimum_of_more(real, values[:, MINIMUM], times_as_many)
    return values


def _minimum_of_more(network: Network, minima_s: Floats, times_as_many: Floats) -> Floats:
    """With k random delays on a path, the minimum of n packets nears the least latency as n^(-1/k)."""
    is_random = [bool(link.processing and link.processing.wait_s) for link in network.links]
    if not any(is_random):
        return minima_s
    counts = np.array([sum(is_random[link] for link in route) for route in network.routes])
    least_s = np.array([hops.sum() for hops in idle_hops_s(network, smallest=True)])
    shares = np.where(
        counts > 0, np.nan_to_num(times_as_many, nan=1).clip(min=1) ** (-1 / counts.clip(min=1)), 1
    )
    return least_s + shares * (minima_s - least_s)


def _corrected(trial: Floats, trial_there: Floats, full_there: Floats) -> Floats:
    """What a full run would give, judged by a trial run and a full run of other equipment.

    A tail that a short run cuts off grows in proportion. The waits that thinning adds do not.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        in_proportion = trial * full_there / trial_there
    is_added = (trial >= trial_there) & ((full_there < trial_there) | (trial_there == 0))
    is_added[:, VARIANCE:] = trial[:, VARIANCE:] >= trial_there[:, VARIANCE:]
    is_added[:, MINIMUM] &= trial_there[:, MINIMUM] < 2 * full_there[:, MINIMUM]  # else a full queue hid it
    corrected = np.where(is_added, full_there + trial - trial_there, in_proportion)
    corrected[:, LOSS] = corrected[:, LOSS].clip(0, 1)
    return np.where(np.isfinite(corrected), corrected, trial)


class TrialRuns:
    """Of some measured networks. Each run is made once."""

    def __init__(
        self,
        measurements: Measurements,
        searched: Sequence[int],
        window: Window | None,
        seed: int,
        progress: Report | None,
    ) -> None:
        """Only the networks with the numbers `searched` get trials."""
        self._measurements = measurements
        self.searched = searched
        self._window = window
        self._seed = seed
        self._progress = progress
        variable_s = measurements.variable_s(measurements.is_measured)
        self._least_s = EPISODES * float(np.median(variable_s)) if len(variable_s) else 0.0
        packets = measurements.packets[measurements.is_measured]
        usual_packets = float(np.median(np.nan_to_num(packets, nan=UNCOUNTED_PACKETS)))
        samples = len(searched) * usual_packets / LARGE_SAMPLE
        self.has_large_samples = samples >= 1
        share = min(max(samples, LEAST_SHARE_OF_WORK), 1)
        work = share * TRIAL_WORK / min(len(searched), SHARING_NETWORKS)
        self._lengths = {
            number: trial_length(with_guessed_buffers(measurements, number), window, work, self._least_s)
            for number in searched
        }
        self._trials: dict[tuple[int, Devices], Floats] = {}
        self._full: dict[tuple[int, str], Floats] = {}

    @property
    def thinning(self) -> int:
        return max(length.thinning for length in self._lengths.values())

    @property
    def packets(self) -> Floats:
        """About how many a trial has of each flow; NaN if it gets none."""
        packets = np.full(len(self._measurements.values), np.nan)
        for number, length in self._lengths.items():
            rates = np.array(
                [flow.shaped_packets_per_s for flow in self._measurements.networks[number].flows]
            )
            packets[self._measurements.network_of == number] = rates * length.duration_s / length.thinning
        return packets

    def _of_all_flows(self, by_network: Mapping[int, Floats]) -> Floats:
        values = np.full(self._measurements.values.shape, np.nan)
        for number, own in by_network.items():
            values[self._measurements.network_of == number] = own
        return values

    def _simulated(self, task: tuple[int, Equipment, RunLength], report: Report) -> Floats:
        number, equipment, length = task
        network = self._measurements.networks[number]
        values = simulated(network, equipment, length, self._seed, self._measurements.parts[number].packets)
        report(packet_hops(network, length.duration_s) / length.thinning)
        return values

    def full(self, equipment: Equipment, numbers: Sequence[int]) -> Floats:
        """[flows, targets], with NaN for the flows of other networks."""
        key = repr(equipment)
        missing = {
            n: with_guessed_buffers(self._measurements, n) for n in numbers if (n, key) not in self._full
        }
        tasks = [(n, equipment, full_length(missing[n], self._window, self._least_s)) for n in missing]
        results = in_parallel(self._simulated, tasks, usable_cores(), self._progress)
        self._full.update(zip(((n, key) for n in missing), results, strict=True))
        return self._of_all_flows({n: self._full[n, key] for n in numbers})

    def short(self, equipment: Equipment, number: int) -> Floats:
        """Return the statistics of one network's flows in a trial of any equipment."""
        task = (number, equipment, self._lengths[number])
        return next(in_parallel(self._simulated, [task], 1, self._progress))

    def trials(self, candidates: Sequence[Devices], numbers: Sequence[int]) -> list[Floats]:
        """As `full`, for each candidate."""
        missing = [
            (n, each) for each in dict.fromkeys(candidates) for n in numbers if (n, each) not in self._trials
        ]
        tasks = [(number, Equipment(dict(each)), self._lengths[number]) for number, each in missing]
        results = in_parallel(self._simulated, tasks, min(usable_cores(), max(len(tasks), 1)), self._progress)
        self._trials.update(zip(missing, results, strict=True))
        return [self._of_all_flows({n: self._trials[n, each] for n in numbers}) for each in candidates]


@dataclass(frozen=True)
class Anchor:
    """A trial run and a full run of the same equipment. Their difference corrects other trials."""

    trial: Floats
    full: Floats

    def corrected(self, trial: Floats) -> Floats:
        return _corrected(trial, self.trial, self.full)
