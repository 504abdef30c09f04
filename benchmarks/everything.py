"""One table of timings: each feature at a usual size and at ten times that, on inputs drawn from a seed.

    python benchmarks/everything.py [--seed 0] [--only 'bound*' plan] [--through api command workflow]

A command's time has its start-up. The API's has not, since a call on other inputs comes first, so its growth
shows best what the work costs. The exit status is 1 if a row grows by more than 15 times without a reason.
Where the engine has yet to be compiled for a feature, that shows in the API's memory, but in no time.
`hopcast measure` has no row, since it takes as long as it is told to measure.
"""

import argparse
import os
import sys
from collections.abc import Collection, Iterator
from fnmatch import fnmatch
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from feature_timings import timing
from feature_timings.features import FEATURES, Call, Feature, Inputs
from feature_timings.stages import STAGES, USUAL_NETWORKS, write_config
from feature_timings.timing import Usage

SIZES = (1, 10)
MOST_GROWTH = 15
INTERFACES = ("api", "command", "workflow")
HEADER = """\
| feature | usual size | through | CPU s | at ten times | growth | MB | at ten times | remark |
|---|---|---|---|---|---|---|---|---|"""


class Row(NamedTuple):
    name: str
    usual_size: str
    interface: str
    usual: Usage
    large: Usage
    faster_growth: str = ""

    @property
    def growth(self) -> float:
        return self.large.cpu_s / self.usual.cpu_s

    @property
    def grows_too_fast(self) -> bool:
        return self.growth > MOST_GROWTH and not self.faster_growth

    def __str__(self) -> str:
        times = f"{self.usual.cpu_s:.2f}", f"{self.large.cpu_s:.2f}", f"{self.growth:.1f}"
        peaks = (f"{usage.peak_kb / 1000:.0f}" for usage in (self.usual, self.large))
        remark = "GROWS TOO FAST" if self.grows_too_fast else self.faster_growth
        return f"| {' | '.join([self.name, self.usual_size, self.interface, *times, *peaks, remark])} |"


def _prepared(feature: Feature, parent: Path, size: int, seed: int) -> tuple[Path, Call]:
    folder = parent / f"{size}-{seed}"
    folder.mkdir()
    return folder, feature.prepare(Inputs(folder, size, seed))


def feature_rows(feature: Feature, interfaces: Collection[str], seed: int) -> Iterator[Row]:
    """The first call also compiles what the feature needs, for the command too."""
    with TemporaryDirectory() as parent:
        first = _prepared(feature, Path(parent), SIZES[0], seed + 1)
        calls = [_prepared(feature, Path(parent), size, seed) for size in SIZES]
        _, *usages = timing.through_api([first, *calls] if "api" in interfaces else [first])
        if usages:
            yield Row(feature.name, feature.usual, "api", *usages, feature.faster_growth)
        if "command" in interfaces:
            usages = [timing.through_command(*call) for call in calls]
            yield Row(feature.name, feature.usual, "command", *usages, feature.faster_growth)


def stage_rows(names: Collection[str], seed: int) -> Iterator[Row]:
    left = set(names)
    with TemporaryDirectory() as usual, TemporaryDirectory() as large:
        folders = Path(usual), Path(large)
        configs = [write_config(folder, size, seed) for folder, size in zip(folders, SIZES, strict=True)]
        for name, target in STAGES.items():
            if not left:
                return
            usages = [timing.through_workflow(config.parent, config, target) for config in configs]
            if name in left:
                left.remove(name)
                yield Row(name, f"{USUAL_NETWORKS} networks", "workflow", *usages)


def main() -> None:
    names = [*(feature.name for feature in FEATURES), *STAGES]
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", default=["*"], metavar="PATTERN", help=f"of {', '.join(names)}")
    parser.add_argument("--through", nargs="+", choices=INTERFACES, default=INTERFACES)
    options = parser.parse_args()
    chosen = {name for name in names if any(fnmatch(name, pattern) for pattern in options.only)}
    features = [each for each in FEATURES if each.name in chosen and set(options.through) != {"workflow"}]
    stages = chosen.intersection(STAGES) if "workflow" in options.through else set()
    if not (features or stages):
        parser.error("no row has such a name and interface")

    os.environ["OMP_NUM_THREADS"] = "1"  # threads that wait for work would count as CPU time
    rows = chain(*(feature_rows(each, options.through, options.seed) for each in features))
    too_fast = []
    print(HEADER)
    for row in chain(rows, stage_rows(stages, options.seed)):
        print(row, flush=True)
        if row.grows_too_fast:
            too_fast.append(f"{row.name} ({row.interface})")
    if too_fast:
        sys.exit(f"These grow by more than {MOST_GROWTH} times: {', '.join(too_fast)}")


if __name__ == "__main__":
    main()
