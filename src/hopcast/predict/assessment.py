"""One network through all of a model's sources, the cheapest first, and then to the judge."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from hopcast.answers.answer import Answer, Basis
from hopcast.answers.judge import Verdicts, judge
from hopcast.answers.slos import Slos
from hopcast.base.arrays import Flags, Floats
from hopcast.base.errors import HopcastError
from hopcast.network.cones import Cones
from hopcast.network.model import Network
from hopcast.predict.estimated import estimated
from hopcast.predict.models import Model
from hopcast.predict.paths.hashes import over_equal_paths
from hopcast.predict.paths.splits import over_splits
from hopcast.predict.paths.trees import over_trees
from hopcast.predict.prediction import Prediction, with_open_limits
from hopcast.predict.simulation.runs import MOST_WORK, USUAL_WORK, light_flows
from hopcast.predict.simulation.simulator import MAY_FALL_BEHIND
from hopcast.queueing.path_bounds import widest_variance
from hopcast.queueing.variant import Variant

# A settled flow needs no simulation if its distance and its bound are within this share.
CLOSE_ENOUGH = 0.1
# In a network with more flows, one whose verdict is settled is not simulated for its values alone.
MOST_FLOWS_FOR_VALUES = 200
# A simulation with fewer of a flow's packets says less than the estimate.
LEAST_PACKETS = 1000


@dataclass(frozen=True)
class Assessment:
    slos: Slos
    verdicts: Verdicts
    formulas: list[Answer]
    """The answers that needed no packets."""
    prediction: Prediction
    estimate: Prediction | None
    """For the flows that the prediction leaves out."""
    is_predicted: Flags
    worst_cases_s: Floats
    """By network calculus, or NaN."""


def worst_case(model: Model, network: Network, nearest_s: Floats) -> Answer | None:
    """Return what network calculus proves. It needs a period or a shaper, and ideal equipment."""
    if not (model.is_plain and any(flow.bucket for flow in network.flows)):
        return None
    from hopcast.bounds.guarantees import guarantees, worst_case_answer  # it loads networkx

    try:
        answer = worst_case_answer(network.flows, guarantees([network]).flows)
    except HopcastError:  # it has transfers, or too many equal paths
        return None
    variance = widest_variance(nearest_s, answer.longest_s)
    return replace(answer, statistics={**answer.statistics, "variance_s2": variance})


def _bounded(answers: list[Answer]) -> tuple[Floats, Flags]:
    """Return each flow's longest latency, and whether bounds limit both that and its loss."""
    longest_s = np.min([answer.longest_s for answer in answers], axis=0)
    most_loss = np.min([answer.estimate("loss").sure.high for answer in answers], axis=0)
    return longest_s, np.isfinite(longest_s) & (most_loss < 1)


def _only_for_values(model: Model) -> Model:
    """Return it with a smaller budget, so that a long hyperperiod does not hold up a proved schedule."""
    most_work = model.simulator.most_work * USUAL_WORK / MOST_WORK
    return replace(model, simulator=replace(model.simulator, most_work=most_work))


def assess(model: Model, network: Network, is_asked: Flags | None = None) -> Assessment:
    """With `is_asked`, only those flows' verdicts matter. Otherwise every flow gets its likely values too."""
    formulas = model.formulas(network)
    quick = formulas.answers(formulas.intact, Variant(), finds_overloads=False)
    slos = quick.slos
    answers = list(quick.answers)
    proved = worst_case(model, network, quick.nearest_s)
    if proved is not None:
        answers.append(proved)
    first = judge(slos, answers)
    is_open = first.has_open_limit
    longest_s, is_bounded = _bounded(answers)
    is_bounded &= model.is_plain & ~is_open & (first.meets | first.misses)

    # The estimate knows no gates.
    has_estimate = ~Cones(network).behind_gates() if network.has_gates else np.ones(len(slos), bool)
    if is_asked is not None:
        is_predicted = is_asked & ~first.misses & ~first.meets
    elif model.simulator.duration_s or not light_flows(network).any():
        is_predicted = np.ones(len(slos), bool)
    else:
        is_close = longest_s <= (1 + CLOSE_ENOUGH) * quick.nearest_s
        is_close |= slos.has_slo & (len(slos) > MOST_FLOWS_FOR_VALUES)
        is_predicted = ~(is_bounded & is_close & has_estimate)
    if is_asked is None and network.has_gates and slos.has_slo.any() and not is_open.any():
        model = _only_for_values(model)
    if is_predicted.any():
        # A measured model vouches for more than a bound does, so it is asked about every limit.
        asked = with_open_limits(network, first) if model.is_plain else network
        over_hashes = partial(
            over_equal_paths,
            predictor=model.predictor,
            is_bounded=is_bounded,
            shares_nodes=not model.is_plain,
        )
        prediction = over_trees(asked, is_predicted, over_hashes, is_bounded)
    else:
        prediction = Prediction.of(Answer.of(Basis.SIMULATION, len(slos)))
    if is_asked is None and not model.simulator.duration_s and "packets" in prediction.details:
        has_few = (prediction.details["packets"] < LEAST_PACKETS).to_numpy()
        is_predicted &= ~(is_bounded & has_estimate & has_few)
    if proved is not None:
        prediction = prediction.without_remark(np.isfinite(proved.longest_s), MAY_FALL_BEHIND)
    estimate = None
    if is_asked is None and not is_predicted.all():
        estimate = over_splits(network, ~is_predicted, estimated)

    verdicts = judge(slos, [*answers, prediction.answer, prediction.measured])
    worst_cases_s = np.full(len(slos), np.inf) if proved is None else proved.longest_s
    worst_cases_s = np.where(np.isfinite(worst_cases_s), worst_cases_s, np.nan)
    return Assessment(slos, verdicts, answers, prediction, estimate, is_predicted, worst_cases_s)
