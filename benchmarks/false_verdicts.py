"""A search for false verdicts of `predict`, `plan`, `bound` and `schedule`.

    python benchmarks/false_verdicts.py [--networks 400] [--climb 4] [--output results/false-verdicts]

It draws network files, takes each flow's truth from a long plain simulation, and asks twice. With a limit
just under the truth, any "meets" or "guaranteed" is false. With a limit at twice the true queueing, it counts
how many are confirmed. It then climbs: it mutates the networks whose upper ends came closest to the truth.
What `schedule` writes must keep what was stated, and withstand a search for its worst case.

The output folder gets each network with a false verdict, with the command that shows it in its first line.
It also gets `results.jsonl` and `summary.txt`, which grow as the search goes on.
The exit status is 1 if more verdicts are false than a confidence of 99.5% allows, or a proof is false.
"""

import argparse
import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import asdict, dataclass
from itertools import count, islice
from multiprocessing import Pool
from pathlib import Path
from tempfile import TemporaryDirectory

from verdict_search.drafts import Draft
from verdict_search.drawing import draw, family_of, mutate
from verdict_search.families import FAMILIES
from verdict_search.summary import has_passed, summary_lines
from verdict_search.trial import Options, Result, run_trial

# Each generation of the climb has one mutant for so many fresh networks, and at least two.
NETWORKS_PER_MUTANT = 25
SUMMARY_EVERY = 10
Tried = tuple[Draft, Result]


@dataclass(frozen=True)
class Task:
    options: Options
    seed: int
    generation: int = 0
    parent: Draft | None = None


def try_network(task: Task) -> Tried:
    with TemporaryDirectory() as folder:
        scratch = Path(folder)
        if task.parent:
            draft = mutate(
                task.parent, f"seed-{task.parent.seed}-mutant-{task.generation}-{task.seed}", scratch
            )
        else:
            draft = draw(task.seed, scratch)
        return draft, run_trial(draft, task.generation, task.options, scratch)


def closest(tried: Sequence[Tried], how_many: int) -> list[Draft]:
    """The networks whose upper ends came closest to the truth. The families take turns."""
    by_family: dict[str, list[Tried]] = {}
    for draft, result in sorted(tried, key=lambda each: each[1].margin):
        by_family.setdefault(draft.family, []).append((draft, result))
    ranked = [
        (rank, result.margin, draft) for own in by_family.values() for rank, (draft, result) in enumerate(own)
    ]
    return [draft for *_, draft in sorted(ranked, key=lambda each: each[:2])[:how_many]]


def search(
    seeds: Sequence[int],
    generations: int,
    options: Options,
    each: Callable[[Callable[[Task], Tried], Iterable[Task]], Iterable[Tried]] = map,
) -> Iterator[Result]:
    """`each` maps a function over the tasks, in any order."""
    tried: list[Tried] = []
    tasks = [Task(options, seed) for seed in seeds]
    for generation in range(1, generations + 2):
        for draft, result in each(try_network, tasks):
            tried.append((draft, result))
            yield result
        tried.sort(key=lambda own: own[0].name)  # so that ties do not depend on which process was faster
        parents = closest(tried, max(len(seeds) // NETWORKS_PER_MUTANT, 2))
        tasks = [Task(options, number, generation, parent) for number, parent in enumerate(parents)]


def _progress_line(result: Result) -> str:
    false = [
        f"{each.command} '{each.verdict}' {each.flow} {each.statistic}"
        for each in result.verdicts
        if each.is_false
    ]
    false += [f"schedule: {fault}" for each in result.schedules for fault in each.faults]
    line = (
        f"{result.network} ({result.family}): {sum(result.cpu_s.values()):.1f} s, margin {result.margin:.2f}"
    )
    return f"{line}. FALSE: {', '.join(false)}" if false else line


def _arguments(words: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--networks", type=int, default=400, help="how many fresh networks to draw")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument(
        "--families", nargs="+", choices=FAMILIES, default=FAMILIES, help="pass over the others' seeds"
    )
    parser.add_argument("--climb", type=int, default=4, help="how many generations of mutants")
    parser.add_argument("--processes", type=int, default=os.cpu_count())
    parser.add_argument(
        "--effort", type=float, default=Options.effort, help="of predict and plan, at tight limits"
    )
    parser.add_argument("--loose-effort", type=float, default=Options.loose_effort, help="at loose limits")
    parser.add_argument(
        "--truth-work", type=float, default=Options.truth_work, help="packet-hops for each truth"
    )
    parser.add_argument("--plan-share", type=float, default=Options.plan_share, help="of the networks")
    parser.add_argument(
        "--schedule-share", type=float, default=Options.schedule_share, help="of the networks"
    )
    parser.add_argument("--output", type=Path, default=Path("results/false-verdicts"))
    return parser.parse_args(words)


def main(words: Sequence[str] | None = None) -> int:
    arguments = _arguments(words)
    output = arguments.output
    output.mkdir(parents=True, exist_ok=True)
    options = Options(
        output,
        arguments.effort,
        arguments.loose_effort,
        arguments.truth_work,
        arguments.plan_share,
        arguments.schedule_share,
    )
    of_families = (seed for seed in count(arguments.first_seed) if family_of(seed) in arguments.families)
    seeds = list(islice(of_families, arguments.networks))
    results: list[Result] = []

    def write_summary() -> str:
        text = "\n".join(summary_lines(results))
        (output / "summary.txt").write_text(f"{text}\n")
        return text

    with ExitStack() as stack, suppress(KeyboardInterrupt):
        log = stack.enter_context((output / "results.jsonl").open("w"))
        each = (
            stack.enter_context(Pool(arguments.processes)).imap_unordered if arguments.processes > 1 else map
        )
        for result in search(seeds, arguments.climb, options, each):
            results.append(result)
            print(json.dumps(asdict(result)), file=log, flush=True)
            print(_progress_line(result), flush=True)
            if len(results) % SUMMARY_EVERY == 0:
                write_summary()
    print(f"\n{write_summary()}")
    return 0 if has_passed(results) else 1


if __name__ == "__main__":
    os.environ["OMP_NUM_THREADS"] = "1"  # the networks take the cores
    sys.exit(main())
