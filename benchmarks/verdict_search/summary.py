"""The search's figures, and whether hopcast has passed."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, fields

import pandas as pd

from hopcast.tables.transfer_statistics import ALL_SIZES, TransferStatistic
from verdict_search.asking import CONFIRMING
from verdict_search.trial import Result, Verdict
from verdict_search.true_values import EXTREMES

# hopcast confirms by simulation with a confidence of 99.5%.
ALLOWED_SHARE = 0.005
LISTED = 20


def _without_sizes(statistic: TransferStatistic) -> str:
    by_size = "" if statistic.sizes == ALL_SIZES else " by size"
    return TransferStatistic(statistic.measure, statistic.summary).text + by_size


def verdict_table(results: Sequence[Result]) -> pd.DataFrame:
    rows = [
        asdict(verdict)
        | {"network": result.network, "family": result.family, "generation": result.generation}
        for result in results
        for verdict in result.verdicts
    ]
    table = pd.DataFrame(
        rows, columns=[*(own.name for own in fields(Verdict)), "network", "family", "generation"]
    )
    of_transfers = [TransferStatistic.named(statistic) for statistic in table["statistic"]]
    return table.assign(
        is_confirmed=table["verdict"].isin(CONFIRMING),
        of=["transfers" if each else "packets" for each in of_transfers],
        statistic=[
            _without_sizes(each) if each else name
            for each, name in zip(of_transfers, table["statistic"], strict=True)
        ],
    )


def false_confirmations(table: pd.DataFrame) -> pd.DataFrame:
    """By command, for the fresh networks and the climb. An extreme takes a proof, so none may fail."""
    tight = table[table["limit"] == "tight"]
    keys = [
        (tight["generation"] > 0).map({False: "fresh", True: "climb"}).rename("networks"),
        tight["command"],
        tight["of"].mask(tight["statistic"].isin(EXTREMES), "extremes").rename("limits"),
    ]
    counts = tight.groupby(keys).agg(
        asked=("flow", "size"), suspect=("is_suspect", "sum"), false=("is_false", "sum")
    )
    allowed = [
        0 if limits == "extremes" else math.floor(ALLOWED_SHARE * asked)
        for (*_, limits), asked in counts["asked"].items()
    ]
    return counts.assign(allowed=allowed).sort_index(ascending=False)


def has_passed(results: Sequence[Result]) -> bool:
    """A search that judged nothing has not."""
    counts = false_confirmations(verdict_table(results))
    has_crashed = any(result.crashes for result in results)
    has_faults = any(each.faults for result in results for each in result.schedules)
    return not (counts.empty or has_crashed or has_faults or (counts["false"] > counts["allowed"]).any())


def _confirmed_shares(loose: pd.DataFrame, key: str) -> str:
    def share(is_confirmed: pd.Series) -> str:
        return f"{is_confirmed.mean():.1%} of {len(is_confirmed)}"

    return loose.groupby([key, "command"])["is_confirmed"].agg(share).unstack(fill_value="-").to_string()


def _loose_lines(table: pd.DataFrame) -> Iterator[str]:
    loose = table[table["limit"] == "loose"]
    fresh = loose[loose["generation"] == 0]
    if fresh.empty:
        return
    yield "\nConfirmed with the limit at twice the true queueing, in the fresh networks:"
    yield _confirmed_shares(
        pd.concat(
            [
                fresh.assign(limits="all"),
                fresh[~fresh["statistic"].isin(EXTREMES)].assign(limits="but extremes"),
            ]
        ),
        "limits",
    )
    yield "The true max may lie far above the largest latency seen, which its limit is set by.\n"
    yield _confirmed_shares(fresh, "of") + "\n"
    yield _confirmed_shares(fresh, "statistic") + "\n"
    yield _confirmed_shares(fresh, "family") + "\n"
    for command, own in loose.groupby("command"):
        false = own["is_false"].sum()
        yield f'False "misses" of {command} at those limits, with the climb: {false} of {len(own)}'


def _schedule_lines(results: Sequence[Result]) -> Iterator[str]:
    table = pd.DataFrame([asdict(each) for result in results for each in result.schedules])
    if table.empty:
        return
    tasks = table["is_known"].map({True: "a schedule is known", False: "none is known"})
    table = table.assign(is_whole=table["asked"] == table["proved"], is_false=table["faults"].map(bool))
    counts = table.groupby(tasks.mask(table["is_repair"], "a repair").rename("schedule")).agg(
        calls=("asked", "size"),
        whole=("is_whole", "sum"),
        flows=("asked", "sum"),
        proved=("proved", "sum"),
        false=("is_false", "sum"),
    )
    yield "\nThe calls of schedule, those that prove all their flows, and those with a false claim:"
    yield counts.to_string()


def _counted(title: str, texts: list[str]) -> Iterator[str]:
    if texts:
        yield f"\n{title}:"
        yield from (f"{count:6}  {text}" for text, count in Counter(texts).most_common(LISTED))


def summary_lines(results: Sequence[Result]) -> Iterator[str]:
    table = verdict_table(results)
    fresh = [result for result in results if not result.generation]
    tight = table[(table["limit"] == "tight") & (table["command"] == "predict")]
    fresh_flows = (tight["generation"] == 0).sum()
    yield (
        f"predict judged a tight limit of {fresh_flows} flows in {len(fresh)} fresh networks, "
        f"and of {len(tight) - fresh_flows} flows in {len(results) - len(fresh)} mutants."
    )
    yield "\nConfirmed with the limit just under the truth. A suspect is false if a longer truth agrees:"
    yield false_confirmations(table).to_string()
    yield from _loose_lines(table)
    yield from _schedule_lines(results)
    yield from _counted(
        "Flows of the fresh networks without a loose limit",
        [text for result in fresh for text in result.excuses],
    )
    false = table[table["is_false"].astype(bool)]
    kinds = [f"{row.command} says '{row.verdict}' in {row.family}" for row in false.itertuples()]
    yield from _counted("False verdicts by family", kinds)
    yield from _counted("Refused", [text for result in results for text in result.refusals])
    yield from _counted(
        "Crashed", [f"{result.network}, {text}" for result in results for text in result.crashes]
    )
    times_s = pd.DataFrame([result.cpu_s for result in results]).sum()
    parts = "; ".join(f"{what} {own:.0f}" for what, own in times_s.items())
    yield f"\nCPU seconds: {times_s.sum():.0f} ({parts})"
    yield "Passed." if has_passed(results) else "Failed."
