"""One network's trial: find its truth, set its limits, ask the commands, and keep what they got wrong."""

import math
import time
import traceback
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from random import Random
from typing import Literal

from hopcast.api import HopcastError
from verdict_search import chance, files
from verdict_search.asking import ASKERS, CONFIRMING, MISSES, Answer, command_line
from verdict_search.drafts import Draft
from verdict_search.questions import (
    LEAST_QUEUEING_S,
    Excuse,
    Question,
    generous_slo,
    keeps,
    pick_question,
    question_on,
)
from verdict_search.scheduling import Scheduled, ScheduleTrial
from verdict_search.true_values import EXTREMES, FlowTruth
from verdict_search.truth import find_truth

Limit = Literal["tight", "loose"]
# The truth that checks a false verdict again is this many times as long.
RECHECK_FACTOR = 4
# In this share of the networks only one flow has a tight limit. The others have none, or a generous one.
SINGLE_SHARE = 0.2
# With transfers, the tight limits get one of these shares of the effort. So the truth sees rare large
# transfers that the commands' runs may not.
EFFORT_SHARES = (1, 0.2, 0.05)
# The commands take no less.
LEAST_EFFORT = 0.001


@dataclass(frozen=True)
class Options:
    output: Path
    effort: float = 0.025
    """Of `predict` and `plan`, at the tight limits."""
    loose_effort: float = 0.1
    """At the loose limits it is higher. Those runs stop early, as soon as the verdicts are clear."""
    truth_work: float = 2.5e7
    """In packet-hops."""
    plan_share: float = 0.25
    """The share of the networks that `plan` is asked about too."""
    schedule_share: float = 0.25
    """The same for `schedule`. It is asked about all networks of the family "scheduled", unless this is 0."""


@dataclass(frozen=True)
class Verdict:
    """What one command said of one limit."""

    flow: str
    command: str
    limit: Limit
    statistic: str
    verdict: str
    reason: str
    is_suspect: bool
    """Whether the first truth contradicts it."""
    is_false: bool
    """Whether the longer truth does too."""
    margin: float | None
    """How far its upper end lies above the lower end of the truth, as a share of the queueing."""


@dataclass
class Result:
    network: str
    family: str
    generation: int
    """0 for a fresh network."""
    verdicts: list[Verdict] = field(default_factory=list)
    schedules: list[Scheduled] = field(default_factory=list)
    excuses: list[str] = field(default_factory=list)
    """One for each flow without a loose limit."""
    refusals: list[str] = field(default_factory=list)
    crashes: list[str] = field(default_factory=list)
    cpu_s: dict[str, float] = field(default_factory=dict)

    @property
    def margin(self) -> float:
        return min((each.margin for each in self.verdicts if each.margin is not None), default=math.inf)


def _margin(question: Question, answer: Answer) -> float | None:
    """The upper ends are of the delivered packets, so those of a flow that can lose some are no guide."""
    upper = answer.uppers.get(question.statistic)
    is_comparable = question.statistic in ("mean", "jitter", "loss", *EXTREMES) or not question.can_lose
    if upper is None or not is_comparable or question.statistic == "goodput":
        return None
    if question.excuse == Excuse.OVERLOADED or question.truth.queueing <= 0:
        return None
    return (upper - question.truth.lower) / question.truth.queueing


class _Trial:
    def __init__(self, draft: Draft, generation: int, options: Options, scratch: Path) -> None:
        self.draft = draft
        self.options = options
        self.scratch = scratch
        self.result = Result(draft.name, draft.family, generation)
        self.rng = Random(draft.name)
        self.seed = self.rng.randrange(10**6)
        effort_share = self.rng.choice(EFFORT_SHARES) if draft.has_transfers else 1
        self.tight_effort = max(effort_share * options.effort, LEAST_EFFORT)
        self.intact, self.network = files.read(draft, scratch)

    def _count_time(self, what: str, start_s: float) -> None:
        self.result.cpu_s[what] = self.result.cpu_s.get(what, 0) + time.process_time() - start_s

    def _find_truth(self, work: float, seed: int) -> dict[str, FlowTruth]:
        start_s = time.process_time()
        truths = find_truth(self.network, work, seed, self.draft.hash_seed)
        self._count_time("truth", start_s)
        return truths

    @cached_property
    def truths(self) -> dict[str, FlowTruth]:
        return self._find_truth(self.options.truth_work, self.seed)

    @cached_property
    def longer_truths(self) -> dict[str, FlowTruth]:
        return self._find_truth(RECHECK_FACTOR * self.options.truth_work, self.seed + 1)

    def _save(self, command: str, limit: Limit, slos: files.Slos, effort: float, remarks: list[str]) -> None:
        """The network file, with the command and what is wrong as comments at its top."""
        path = self.options.output / f"{self.draft.name}.{command}-{limit}.yaml"
        files.write(self.draft, slos, path)
        lines = [command_line(command, path, self.draft, effort, self.seed), *remarks]
        path.write_text("".join(f"# {line}\n" for line in lines) + path.read_text())

    def _answers(self, command: str, limit: Limit, slos: files.Slos, effort: float) -> dict[str, Answer]:
        """There are none if the command refuses the network, or crashes."""
        path = files.write(self.draft, slos, self.scratch / f"{self.draft.name}.yaml")
        start_s = time.process_time()
        try:
            return ASKERS[command](path, self.draft, effort, self.seed)
        except HopcastError as error:
            self.result.refusals.append(f"{command}: {str(error).removeprefix(f'{path}: ')}")
        except Exception as error:  # a fault of hopcast's own is a finding, and must not end the search
            self.result.crashes.append(f"{command}: {error!r}")
            self._save(command, limit, slos, effort, traceback.format_exc().splitlines())
        finally:
            self._count_time(f"{command}, {limit}", start_s)
        return {}

    def ask(
        self, command: str, limit: Limit, questions: dict[str, Question], other_slos: files.Slos
    ) -> dict[str, Answer]:
        if not questions:
            return {}
        is_tight = limit == "tight"
        limits = {
            flow: question.tight if is_tight else question.loose for flow, question in questions.items()
        }
        slos = {**other_slos, **{flow: questions[flow].slo(own) for flow, own in limits.items()}}
        effort = self.tight_effort if is_tight else self.options.loose_effort
        answers = self._answers(command, limit, slos, effort)
        remarks = []
        for flow, question in questions.items() if answers or not is_tight else ():
            answer = answers.get(flow, Answer("no answer", "", {}))
            statistic = question.statistic
            if is_tight:
                is_suspect = answer.verdict in CONFIRMING
            else:
                is_suspect = answer.verdict == MISSES and statistic not in EXTREMES
            is_false = is_suspect
            if is_suspect and statistic not in EXTREMES:
                is_false = keeps(self.longer_truths[flow], statistic, limits[flow]) != is_tight
            if is_false:
                truth = (
                    self.longer_truths[flow].statistics.get(statistic) if statistic not in EXTREMES else None
                )
                if self.truths[flow].is_overloaded:
                    truth = "an overload"
                remarks.append(
                    f"{flow}: '{answer.verdict}' for {slos[flow]} is false: {truth or question.truth}"
                )
            margin = _margin(question, answer)
            verdict = Verdict(
                flow, command, limit, statistic, answer.verdict, answer.reason, is_suspect, is_false, margin
            )
            self.result.verdicts.append(verdict)
        if remarks:
            self._save(command, limit, slos, effort, remarks)
        return answers

    def _ask_bound(self, statistic: str) -> dict[str, Answer]:
        truths = {flow.name: self.truths[flow.name] for flow in self.draft.flows}
        questions = {
            flow: question_on(statistic, truth, has_bound=False)
            for flow, truth in truths.items()
            if statistic in truth.statistics and truth.statistics[statistic].lower > LEAST_QUEUEING_S
        }
        return self.ask("bound", "tight", questions, {})

    def _bounded_flows(self) -> set[str]:
        """Ask `bound` with limits under each flow's extremes. It takes no what-if or transfers."""
        if self.draft.has_what_if or self.draft.has_transfers:
            return set()
        bounded = {flow for flow, answer in self._ask_bound("max").items() if "max" in answer.uppers}
        if bounded:
            self._ask_bound("variation")
        return bounded

    def _questions(self) -> dict[str, Question]:
        bounded = self._bounded_flows()
        questions = {}
        for flow in (flow.name for flow in self.draft.flows):
            if flow not in self.truths:
                self.result.excuses.append(Excuse.CUT_OFF.value)
            elif question := pick_question(
                self.truths[flow], flow in bounded, Random(f"{self.draft.seed} {flow}")
            ):
                questions[flow] = question
                self.result.excuses += [question.excuse.value] if question.excuse else []
            else:
                self.result.excuses.append(Excuse.UNCERTAIN.value)
        return questions

    def ask_schedule(self) -> None:
        trial = ScheduleTrial(self.draft, self.scratch, self.options.output)
        start_s = time.process_time()
        try:
            for scheduled in trial.run():
                self.result.schedules.append(scheduled)
        except HopcastError as error:
            self.result.refusals.append(f"schedule: {str(error).rpartition('.yaml')[2].lstrip(':, ')}")
        except Exception as error:
            self.result.crashes.append(f"schedule: {error!r}")
            trial.save(traceback.format_exc().splitlines())
        self._count_time("schedule and its truth", start_s)

    def run(self) -> None:
        questions = self._questions()
        loose = {flow: question for flow, question in questions.items() if question.loose is not None}
        tight = questions
        other_slos = {}
        if loose and self.rng.random() < SINGLE_SHARE:
            single = self.rng.choice(list(loose)[-4:])  # the families draw their light flows last
            tight = {single: questions[single]}
            if self.rng.random() < 0.5:
                other_slos = {flow: generous_slo(truth) for flow, truth in self.truths.items()}
        commands = ["predict", "plan"] if self.rng.random() < self.options.plan_share else ["predict"]
        for command in commands:
            self.ask(command, "tight", tight, other_slos)
            self.ask(command, "loose", loose, {})
        share = self.options.schedule_share
        is_picked = share and (self.draft.has_fitted_gates or self.rng.random() < share)
        if is_picked and chance.can_be_hunted(self.intact):
            self.ask_schedule()


def run_trial(draft: Draft, generation: int, options: Options, scratch: Path) -> Result:
    trial = _Trial(draft, generation, options, scratch)
    try:
        trial.run()
    except HopcastError as error:  # the commands' refusals are caught where they are asked
        trial.result.refusals.append(f"the truth: {error}")
    return trial.result
