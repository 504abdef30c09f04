"""A learnt model's prediction, with the simulation beside it."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from hopcast.answers.answer import Answer, text_where
from hopcast.answers.forecast_table import lower, shown_columns, upper
from hopcast.base.arrays import Flags
from hopcast.network.model import Network
from hopcast.predict.learnt.model import LearntModel, ModelFeatures
from hopcast.predict.prediction import Prediction
from hopcast.predict.probes.corrected import OF_ARRIVING, Corrected, losses_of, measured_answer, model_answer
from hopcast.predict.probes.probing import Probing
from hopcast.predict.simulation.simulator import Simulator
from hopcast.predict.slowest_hop import hop_columns
from hopcast.tables.statistics import STATISTICS, slo_name

OUTSIDE = "it lies outside the model's range"
NO_BETTER = "the model did not beat its baseline on this statistic"
NODE_DELAYS = "the file's node delays are added to what the model's equipment takes"
NOT_SIMULATED = "the simulation does not confirm its limit"


class LearntPredictor:
    def __init__(
        self, model: LearntModel, simulator: Simulator, base: Network, probes: pd.DataFrame | None
    ) -> None:
        self._model = model
        self._simulator = simulator
        self._probing: Probing[ModelFeatures] | None = None
        if probes is not None:
            self._simulated_base = self._simulate(base)
            self._probing = Probing(model, self._prepare(base, self._simulated_base), probes)

    def _simulate(self, network: Network) -> Prediction:
        return self._simulator(network, np.ones(len(network.flows), bool))

    def _prepare(self, network: Network, simulated: Prediction) -> ModelFeatures:
        return self._model.prepare(network, losses_of(shown_columns(simulated.answer)))

    def __call__(self, network: Network, is_wanted: Flags) -> Prediction:
        """A model sees the whole network, so it answers for all flows."""
        probing = self._probing
        is_probed = probing is not None and probing.is_base(network)
        simulated = self._simulated_base if is_probed else self._simulate(network)
        prepared = probing.base if probing and is_probed else self._prepare(network, simulated)
        flows = probing.corrected(prepared) if probing else self._uncorrected(prepared)
        is_stuck = simulated.answer.faults.astype(bool)
        flows = [
            replace(flow, latency={}) if stuck else flow for flow, stuck in zip(flows, is_stuck, strict=True)
        ]
        details = self._details(prepared, flows, simulated)
        answer = model_answer(flows, simulated.answer, self._model.card.unsupported)
        answer = answer.doubting(text_where(details["outside_range"].notna().to_numpy(), OUTSIDE))
        prediction = replace(
            simulated,
            answer=self._checked(answer, simulated.answer, network),
            measured=measured_answer(flows),
            details=details,
            remarks=[(*own, *flow.remarks) for own, flow in zip(simulated.remarks, flows, strict=True)],
            notes=self._notes(prepared, is_probed),
        )
        delayed = {
            node.name for node in network.nodes if node.delay_s and not self._model.card.has_node_delays
        }
        is_delayed = np.array([not delayed.isdisjoint(flow.path) for flow in network.flows])
        return prediction.remarking(is_delayed & ~is_stuck, NODE_DELAYS)

    def _uncorrected(self, prepared: ModelFeatures) -> list[Corrected]:
        """A model may have learnt of losses that the simulation lacks."""
        rows: list[dict[Any, Any]] = self._model.answer(prepared).to_dict("records")
        return [
            Corrected(row, replace(loss, most=max(loss.most, row.get("loss", 0))), {}, [])
            for row, loss in zip(rows, prepared.losses, strict=True)
        ]

    def _checked(self, answer: Answer, simulated: Answer, network: Network) -> Answer:
        """Widen the answer where the simulation knows better than the model."""
        statistics = dict(answer.statistics)
        weak = {name for name in OF_ARRIVING if not self._model.beat_baseline(name)}
        for name in OF_ARRIVING:
            least, most = simulated.estimate(name).sure
            if name in weak:
                statistics[name] = statistics[name].raised_to(most, NO_BETTER)
            elif self._model.sending_share == 1:  # its equipment is no faster than the simulator's
                why = f"in the simulation {slo_name(name)} is above its limit"
                statistics[name] = statistics[name].raised_to(least, why).raised_to(most, NOT_SIMULATED)
            else:  # the model starts from a simulation, which has to show the long run
                statistics[name] = statistics[name].raised_to(np.where(most < np.inf, 0, most), NOT_SIMULATED)
        is_weak = np.array([not weak.isdisjoint(dict(flow.slo)) for flow in network.flows])
        return replace(answer, statistics=statistics, caveats=text_where(is_weak, NO_BETTER))

    def _details(
        self, prepared: ModelFeatures, flows: list[Corrected], simulated: Prediction
    ) -> pd.DataFrame:
        network = prepared.network
        beside = shown_columns(simulated.answer).join(simulated.details)
        added_s = self._model.added_s(prepared) or [np.zeros(1)] * len(flows)
        hops = [
            hop_columns(network, index, row["hops_s"], row["shaper_wait_s"], added_s[index])
            for index, row in enumerate(beside.to_dict("records"))
        ]
        outside = []
        for flow, loss in zip(flows, prepared.losses, strict=True):
            reasons = [flow.latency.get("outside_range")]
            if flow.latency and loss.value > 0 and "loss" not in self._model.targets:
                reasons.append("packet loss")
            outside.append("; ".join(each for each in reasons if isinstance(each, str)) or None)
        # The loss that is judged may be the simulation's, which is shown on a line of its own.
        losses = pd.DataFrame([flow.latency for flow in flows]).reindex(
            columns=["loss", lower("loss"), upper("loss")]
        )
        return pd.concat(
            [pd.DataFrame(hops), losses, beside[list(STATISTICS)].add_prefix("sim_")], axis=1
        ).assign(note=beside["note"], outside_range=pd.Series(outside, dtype="str"))

    def _notes(self, prepared: ModelFeatures, is_probed: bool) -> list[str]:
        if self._probing and not is_probed:
            return ["The probes of the base case correct this case too, but do not narrow its intervals."]
        best = self._model.next_probes(prepared, self._probing.measured_s if self._probing else None)
        return [f"Best to measure next, for --probes: {', '.join(best)}."] if best else []
