"""Wall time on 1 and 2 cores: `hopcast predict` on a large network, and `hopcast simulate` on a folder."""

import os
import statistics
import sys
import tempfile
from pathlib import Path

from predict_speed import HOPCAST, timed, write_network
from public_data import mirrored

ROUNDS = 3


def on_cores(count: int, *command: str | Path) -> float:
    everything = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(everything)[:count])
    try:
        return timed(*command)[0]
    finally:
        os.sched_setaffinity(0, everything)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_network(folder / "grid.yaml", flows=500, side=13)
        samples = mirrored("gnnet-2021/data/sample_data/validation")
        commands = {
            "predict, 500 flows": ("predict", folder / "grid.yaml", "--duration", "30s"),
            "simulate, gnnet-2021's validation samples": ("simulate", samples, "--duration", "2000s"),
        }
        for title, command in commands.items():
            timed(HOPCAST, *command[:2], "--duration", "1ms")  # warms numba's cache
            rounds = [
                [on_cores(count, HOPCAST, *command, "-o", folder / f"{count}.csv") for count in (1, 2)]
                for _ in range(ROUNDS)
            ]
            if (folder / "1.csv").read_bytes() != (folder / "2.csv").read_bytes():
                sys.exit(f"{title}: the numbers depend on the cores")
            one_s, two_s = map(statistics.median, zip(*rounds, strict=True))
            ratio = statistics.median(one / two for one, two in rounds)
            print(
                f"{title}: {one_s:.1f} s on 1 core and {two_s:.1f} s on 2, {ratio:.2f} times as fast",
                flush=True,
            )


if __name__ == "__main__":
    main()
