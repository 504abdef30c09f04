"""The search for false verdicts draws everything, knows the truth and catches a liar. A small one passes."""

import json
import math
import shlex
from random import Random

import false_verdicts
import pandas as pd
import pytest
from exact_queues import md1
from verdict_search import files
from verdict_search.asking import ask_plan
from verdict_search.drafts import Draft, FailureDraft, FlowDraft, LinkDraft, TransfersDraft
from verdict_search.drawing import draw, mutate
from verdict_search.families import FAMILIES
from verdict_search.file_keys import keys_of_file, keys_of_schema, known_keys
from verdict_search.questions import Excuse, pick_question, question_on
from verdict_search.scheduling import ScheduleTrial
from verdict_search.summary import has_passed, verdict_table
from verdict_search.trial import Options, Result, Verdict, run_trial
from verdict_search.truth import find_truth

from hopcast import api
from hopcast.formats.network_file.schema import json_schema
from hopcast.formats.readers import read_cases


def one_port(load=0.5, delay_s=0.0, **link_keys):
    """M/D/1, with a packet that takes 1 ms."""
    link = LinkDraft(("a", "b"), 1e6, delay_s, keys={"framing": "none", **link_keys})
    return Draft("one port", [link], [FlowDraft("f", ["a", "b"], load * 1e6, {125: 1.0})])


def one_port_of_transfers(load=0.5, sizes=None, **transfer_keys):
    """The same for transfers of one segment. Their acknowledgements take no time."""
    draft = one_port(load)
    draft.links[0].back_rate_share = 1e5
    flow = draft.flows[0]
    flow.traffic = {"model": "transfers", "min_rto": "60 s"}
    flow.transfers = TransfersDraft(sizes or {125: 1.0}, **transfer_keys)
    return draft


def truth_of(draft, folder, work=2e6):
    return find_truth(files.read(draft, folder)[1], work, seed=0)


def test_every_key_and_kind_of_the_network_file_is_drawn(tmp_path):
    drawn = set()
    for seed in range(160):
        drawn |= keys_of_file(files.content_of(draw(seed, tmp_path), {}))
    mixed = one_port_of_transfers(0.7, {125: 1.0, 200: 1.0})
    for draft, work in ((one_port(), 1e7), (one_port(0.9, loss="1%"), 2e6), (mixed, 5e5)):
        truth = truth_of(draft, tmp_path, work)["f"]
        for question in (pick_question(truth, True, Random(seed)) for seed in range(2000)):
            drawn |= keys_of_file({"flows": [{"slo": question.slo(question.tight)}]})
    assert known_keys() - drawn == set()


def test_a_new_key_or_kind_of_the_schema_is_noticed():
    schema = json.loads(json_schema())
    link = schema["$defs"]["LinkEntry"]["properties"]
    link["colour"] = {"anyOf": [{"type": "array", "items": {"enum": ["red"]}}, {"type": "null"}]}
    assert keys_of_schema(schema) - known_keys() == {"links.colour", "links.colour=red"}
    assert {"links.scheduler=drr", "flows.traffic.model=tcp", "flows.slo.p99.9"} < known_keys()


@pytest.mark.parametrize("delay_s", [0, 25])
def test_the_truth_is_that_of_theory_and_the_limits_lie_to_each_side(tmp_path, delay_s):
    network, (exact,) = md1(0.8)
    packet_s = network.flows[0].packet_size_bits / network.links[0].rate_bps
    truth = truth_of(one_port(0.8, delay_s), tmp_path, 5e6)["f"]
    for statistic, exact_s in (("mean", exact.mean_s), ("p99", exact.quantile_s(0.99))):
        queueing_s = (exact_s / packet_s - 1) * 1e-3
        idle_s = delay_s + 1e-3
        question = question_on(statistic, truth, has_bound=False)
        assert question.truth.lower < idle_s + queueing_s < question.truth.upper
        assert question.tight - idle_s == pytest.approx(0.9 * queueing_s, rel=0.03)
        if delay_s:
            assert question.excuse == Excuse.NO_QUEUEING
        else:
            assert question.loose - idle_s == pytest.approx(2 * queueing_s, rel=0.03)


def test_the_truth_of_transfers_is_that_of_theory(tmp_path):
    network, (exact,) = md1(0.6)
    packet_s = network.flows[0].packet_size_bits / network.links[0].rate_bps
    truth = truth_of(one_port_of_transfers(0.6), tmp_path, 1e6)["f"]
    for summary, exact_s in (("mean", exact.mean_s), ("p99", exact.quantile_s(0.99))):
        for statistic, idle in ((f"completion_{summary}_s", 1e-3), (f"slowdown_{summary}", 1)):
            queueing = (exact_s / packet_s - 1) * idle
            question = question_on(statistic, truth, has_bound=False)
            assert question.truth.lower < idle + queueing < question.truth.upper
            assert question.tight - idle == pytest.approx(0.9 * queueing, rel=0.05)
            assert question.loose - idle == pytest.approx(2 * queueing, rel=0.05)


def test_transfers_that_pile_up_get_no_loose_limit(tmp_path):
    truth = truth_of(one_port_of_transfers(1.05), tmp_path, 2e5)["f"]
    assert question_on("slowdown_p50", truth, has_bound=False).excuse == Excuse.UNSETTLED


def test_the_truth_of_a_list_counts_its_transfers_by_size(tmp_path):
    """A transfer of 1250 B is ten segments, and the port is all but idle."""
    draft = one_port_of_transfers(0.001, {125: 1.0, 1250: 1.0}, listed=60)
    statistics = truth_of(draft, tmp_path, 2e5)["f"].statistics
    assert statistics["completion_p50_s@0-125"].value == pytest.approx(1e-3, rel=0.002)
    assert statistics["completion_p50_s@125-inf"].value == pytest.approx(10e-3, rel=0.002)


def test_a_lost_packet_is_late_in_the_truth(tmp_path):
    lossy = truth_of(one_port(loss="5%"), tmp_path)["f"].statistics
    whole = truth_of(one_port(), tmp_path)["f"].statistics
    assert lossy["loss"].lower < 0.05 < lossy["loss"].upper
    assert lossy["p99"].lower == lossy["max"].lower == math.inf
    assert lossy["p90"].value == pytest.approx(whole["p95"].value, rel=0.03)


def test_the_truth_keeps_long_cables_and_pools_the_paths_of_a_split_flow(tmp_path):
    """Half of the packets are 5.5 periods later than the others, so they collide where the paths join."""
    links = [
        LinkDraft(("a", "b"), 1e9, 1e-3),
        LinkDraft(("a", "c"), 1e9, 6.5e-3),
        LinkDraft(("b", "d"), 1e9),
        LinkDraft(("c", "d"), 1e9),
        LinkDraft(("d", "e"), 1e7, keys={"buffer": "1 packets"}),
        LinkDraft(("x", "y"), 1e9, 0.2),
    ]
    steady = FlowDraft(
        "steady", ["a", "e"], 8e6, {1000: 1.0}, True, {"model": "period"}, keys={"split": True}
    )
    far = FlowDraft("far", ["x", "y"], 8e8, {1400: 1.0})
    truth = truth_of(Draft("split", links, [steady, far]), tmp_path)
    assert truth["steady"].statistics["loss"].value == pytest.approx(1 / 3, abs=0.02)


@pytest.mark.parametrize(
    ("kind", "name"), [("link", "a-b"), ("node", "b"), ("group", "duct"), ("link", "a-d")]
)
def test_a_plan_is_read_in_the_case_that_the_truth_is_of(tmp_path, kind, name):
    links = [
        LinkDraft(("a", "b"), 1e9, keys={"groups": ["duct"]}),
        LinkDraft(("b", "c"), 1e9),
        LinkDraft(("a", "d"), 1e9, delay_s=1, keys={"metric": 2}),
        LinkDraft(("d", "c"), 1e9),
    ]
    flow = FlowDraft("f", ["a", "c"], 1e6, {1000: 1.0}, is_routed=True)
    draft = Draft("detour", links, [flow], failure=FailureDraft(kind, name))
    path = files.write(draft, {"f": {"p90": "10 ms"}}, tmp_path / "detour.yaml")
    assert ask_plan(path, draft, 0.01, 0)["f"].verdict == ("meets" if name == "a-d" else "misses")


def always(verdict):
    def predict(path, **options):
        flows = [flow.name for flow in next(read_cases(path)).network.flows]
        return pd.DataFrame({"flow": flows, "verdict": verdict, "reason": None, "bound_s": None})

    return predict


def test_a_liar_fails_the_search_and_leaves_its_network_behind(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(api, "predict", always("meets in simulation"))
    words = f"--networks 1 --climb 1 --processes 1 --truth-work 1e6 --plan-share 0 --output {tmp_path}"
    assert false_verdicts.main(words.split()) == 1
    assert capsys.readouterr().out.endswith("Failed.\n")
    results = [json.loads(line) for line in (tmp_path / "results.jsonl").read_text().splitlines()]
    assert [result["generation"] for result in results] == [0, 1]
    tight = [
        each for each in results[0]["verdicts"] if (each["command"], each["limit"]) == ("predict", "tight")
    ]
    assert tight and all(each["is_false"] for each in tight)
    saved = tmp_path / "seed-0.predict-tight.yaml"
    assert shlex.split(saved.read_text().splitlines()[0])[:4] == ["#", "hopcast", "predict", str(saved)]
    assert sum(bool(flow.slo) for flow in next(read_cases(saved)).network.flows) >= len(tight)


def test_a_liar_about_transfers_is_caught(tmp_path, monkeypatch):
    monkeypatch.setattr(api, "predict", always("meets in simulation"))
    result = run_trial(one_port_of_transfers(), 0, Options(tmp_path, truth_work=1e5, plan_share=0), tmp_path)
    tight = verdict_table([result]).query("limit == 'tight'")
    assert tight[["of", "is_false"]].to_numpy().tolist() == [["transfers", True]] and not has_passed([result])


@pytest.mark.parametrize(("verdict", "is_false"), [("cannot tell", False), ("misses", True)])
def test_a_verdict_that_confirms_nothing_is_no_way_out(tmp_path, monkeypatch, verdict, is_false):
    monkeypatch.setattr(api, "predict", always(verdict))
    result = run_trial(one_port(), 0, Options(tmp_path, truth_work=1e6, plan_share=0), tmp_path)
    loose = verdict_table([result]).query("limit == 'loose'")
    assert loose[["is_confirmed", "is_false"]].to_numpy().tolist() == [[False, is_false]]


@pytest.mark.parametrize(
    ("statistic", "false", "passes"), [("p99", 2, True), ("p99", 3, False), ("max", 1, False)]
)
def test_a_sample_may_be_wrong_once_in_200_and_a_proof_never(statistic, false, passes):
    flags = [number < false for number in range(400)]
    verdicts = [Verdict("f", "predict", "tight", statistic, "meets", "", flag, flag, None) for flag in flags]
    assert has_passed([Result("network", "family", 0, verdicts)]) == passes


def test_the_climb_mutates_the_closest_networks_of_each_family(tmp_path):
    def tried(seed, margin):
        draft = draw(seed, tmp_path)
        verdict = Verdict("f", "predict", "tight", "p99", "misses", "", False, False, margin)
        return draft, Result(draft.name, draft.family, 0, [verdict])

    again = len(FAMILIES)
    parents = false_verdicts.closest([tried(0, 0.2), tried(again, 0.1), tried(1, 0.5), tried(2, None)], 2)
    assert [parent.seed for parent in parents] == [again, 1]
    mutant = mutate(parents[0], "mutant", tmp_path)
    assert (mutant.links, mutant.flows) != (parents[0].links, parents[0].flows)
    assert parents[0] == draw(again, tmp_path) and mutant == mutate(parents[0], "mutant", tmp_path)


def test_a_small_search_finds_no_false_verdict(tmp_path):
    options = Options(
        tmp_path, effort=0.004, loose_effort=0.02, truth_work=5e6, plan_share=0.15, schedule_share=0
    )
    results = list(false_verdicts.search(range(8), 0, options))
    table = verdict_table(results)
    assert table[table["is_false"]].empty and has_passed(results)
    assert not [refusal for result in results for refusal in result.refusals]
    assert set(table["command"]) == {"predict", "plan", "bound"}
    assert table.query("limit == 'loose' and command == 'predict'")["is_confirmed"].mean() > 0.7


def test_a_small_search_among_transfers_and_shared_buffers_finds_none(tmp_path):
    options = Options(
        tmp_path, effort=0.001, loose_effort=0.004, truth_work=5e5, plan_share=0, schedule_share=0
    )
    results = list(false_verdicts.search(range(24, 29), 0, options))
    assert has_passed(results) and not [refusal for result in results for refusal in result.refusals]
    assert verdict_table(results).query("limit == 'loose' and of == 'transfers'")["is_confirmed"].any()


def test_a_small_search_among_gates_and_schedules_finds_none(tmp_path):
    options = Options(tmp_path, effort=0.001, loose_effort=0.001, truth_work=3e5, plan_share=0)
    results = list(false_verdicts.search([14, 1359], 0, options))
    assert has_passed(results) and not [refusal for result in results for refusal in result.refusals]
    assert [each.is_repair for each in results[-1].schedules if each.proved] == [False, True]


def exact_fit():
    """A frame of 1 ms is sent at 0, and its window at the next port opens when it arrives there."""
    links = [LinkDraft(ends, 1e6, keys={"framing": "none"}) for ends in (("a", "b"), ("b", "c"))]
    links[1].scheduling = {"scheduler": "sp"}
    links[1].port_keys = {"b": {"gates": "1 ms: none; 1 ms: 0; 8 ms: none"}}
    flow = FlowDraft("f", ["a", "b", "c"], 1e5, {125: 1.0}, traffic={"model": "period"})
    flow.timing = {"offset": "0 s"}
    return Draft("exact fit", links, [flow])


def test_the_truth_takes_the_worst_clocks(tmp_path):
    draft = exact_fit()
    assert truth_of(draft, tmp_path, 1e4)["f"].statistics["max"].value == pytest.approx(2e-3)
    draft.clock_error_s = 1e-6
    statistics = truth_of(draft, tmp_path, 1e4)["f"].statistics
    assert [statistics[key].value for key in ("mean", "max")] == pytest.approx([12e-3, 12e-3], abs=2e-6)


def test_a_false_claim_of_a_schedule_is_caught(tmp_path, monkeypatch):
    def liar(path, output, **options):
        """It moves the window and the offset, which were stated, and calls the task impossible too."""
        text = path.read_text().replace("offset: 0 s", "offset: 1 us")
        output.write_text(text.replace("1 ms: none; 1 ms: 0; 8 ms: none", "9 ms: none; 1 ms: 0"))
        table = pd.DataFrame({"flow": ["f"], "verdict": "guaranteed"})
        table.attrs["setbacks"] = [{"streams": ["f"], "reason": "none", "is_impossible": True}]
        return table

    monkeypatch.setattr(api, "schedule", liar)
    monkeypatch.setattr("verdict_search.scheduling._stripped", lambda draft, rng: draft)
    monkeypatch.setattr("verdict_search.scheduling.CUT_SHARE", 0)
    faults = " ".join(next(ScheduleTrial(exact_fit(), tmp_path, tmp_path).run()).faults)
    for words in (
        "other gates than stated",
        "another offset",
        "has a max_s of 0.009999",
        "a schedule exists",
    ):
        assert words in faults
    assert (tmp_path / "draft.schedule.yaml").read_text().startswith("# hopcast schedule")
