"""Drawing a network from a seed, and mutating one. Both end with a network that hopcast takes."""

from collections import defaultdict
from collections.abc import Callable
from copy import deepcopy
from pathlib import Path
from random import Random

from hopcast.base.errors import HopcastError
from hopcast.network.equal_paths import in_parts
from hopcast.network.model import Network
from verdict_search import files, settings
from verdict_search.drafts import Draft
from verdict_search.families import FAMILIES
from verdict_search.gating import lay_gates
from verdict_search.settings import log_uniform

# Many networks stay plain, since formulas answer only those.
VARIETIES = (0, 0, 0.2, 0.6, 1)
SCALED_SHARE = 0.15
MOST_ATTEMPTS = 20


def _loads(network: Network) -> dict[int, dict[int, float]]:
    """By link and queue. Bulk TCP yields, so it does not count."""
    network = in_parts(network)
    loads: dict[int, dict[int, float]] = defaultdict(lambda: defaultdict(float))
    for flow, route in zip(network.flows, network.own_routes, strict=True):
        for index in () if flow.is_tcp else route:
            link = network.links[index]
            loads[index][link.queue_of(flow.traffic_class)] += link.utilisation_by(flow)
    for (index, queue), load in network.transfer_loads.items():
        loads[index][queue] += load
    return loads


def _excess_loads(draft: Draft, network: Network) -> dict[frozenset[str], float]:
    """By the ends of each link, its load or that of an idle slope over what it may have."""
    drafted = {frozenset(link.nodes): link for link in draft.links}
    excess: dict[frozenset[str], float] = defaultdict(float)
    for index, by_class in _loads(network).items():
        ends = frozenset((network.links[index].source, network.links[index].target))
        link = drafted[ends]
        of_slopes = [by_class.get(number, 0) / share for number, share in link.slope_shares.items()]
        excess[ends] = max(
            excess[ends], *(load / link.most_load for load in (sum(by_class.values()), *of_slopes))
        )
    return excess


def _highest_load(network: Network) -> float:
    """Of a link, or of a queue over what its scheduler gives it at most."""
    highest = 0.0
    for index, by_queue in _loads(network).items():
        of_queues = [load / network.links[index].most_share(queue) for queue, load in by_queue.items()]
        highest = max(highest, sum(by_queue.values()), *of_queues)
    return highest


def _fit_rates(draft: Draft, folder: Path) -> None:
    """Make each link fast enough for its `most_load`, with and without the what-if.

    With transfers the flows are slowed down instead, since a `load` would grow with the links.
    """
    networks = files.read(draft, folder)
    if draft.has_transfers:
        excess = max(_highest_load(network) for network in networks)
        for flow in draft.flows:
            flow.rate_bps /= max(1, excess / draft.links[0].most_load)
        return
    excesses = [_excess_loads(draft, network) for network in networks]
    for link in draft.links:
        link.rate_bps *= max(1, *(excess[frozenset(link.nodes)] for excess in excesses))


def _first_taken(make: Callable[[], Draft], folder: Path) -> Draft:
    """Settings are drawn one by one, so hopcast may refuse how they combine."""
    for _ in range(MOST_ATTEMPTS):
        draft = make()
        try:
            _fit_rates(draft, folder)
            lay_gates(draft, folder)
            files.read(draft, folder)
        except HopcastError as error:
            refusal = error
        else:
            return draft
    raise refusal


def family_of(seed: int) -> str:
    """The families take turns."""
    return list(FAMILIES)[seed % len(FAMILIES)]


def draw(seed: int, folder: Path) -> Draft:
    """`folder` is for scratch files."""
    rng = Random(seed)
    family = family_of(seed)

    def make() -> Draft:
        draft = Draft(family, [], [], name=f"seed-{seed}", seed=seed, hash_seed=seed)
        FAMILIES[family](rng, draft)
        settings.add_variety(rng, draft, rng.choice(VARIETIES))
        if rng.random() < SCALED_SHARE:
            settings.draw_scale(rng, draft)
        return draft

    return _first_taken(make, folder)


def _change(rng: Random, draft: Draft) -> None:
    link = rng.choice(draft.links)
    flow = rng.choice(draft.flows)
    factor = log_uniform(rng, 0.5, 2)
    match rng.randrange(8):
        case 0:
            link.rate_bps *= factor
            draft.clock_error_s *= factor
        case 1:
            link.delay_s *= factor
            draft.hash_seed = rng.randrange(2**32)
        case 2 | 3:
            flow.rate_bps *= factor
        case 4:
            settings.draw_sizes(rng, draft, flow)
        case 5 if "on" in flow.traffic:
            flow.traffic[rng.choice(["on", "off"])] *= factor
        case 5 | 6:
            draws = [*settings.FLOW_SETTINGS, settings.draw_class, settings.draw_timing]
            rng.choice(draws)(rng, draft, flow)
        case _:
            rng.choice(list(settings.LINK_SETTINGS))(rng, draft, link)


def mutate(parent: Draft, name: str, folder: Path) -> Draft:
    """A copy with a few changes. Its new name seeds them, and its traffic."""
    rng = Random(f"{parent.name} {name}")

    def make() -> Draft:
        draft = deepcopy(parent)
        draft.name = name
        for link in draft.links:
            link.port_keys = {}
        for _ in range(rng.randint(2, 5)):
            _change(rng, draft)
        return draft

    return _first_taken(make, folder)
