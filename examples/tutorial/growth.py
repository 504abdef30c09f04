"""Draw the README's picture: the tutorial's network, and each flow's p99 as its traffic grows.

python examples/tutorial/growth.py docs/growth.png
"""

import sys

import matplotlib.pyplot as plt
import pandas as pd

from hopcast import api

NETWORK = "examples/tutorial/company.yaml"
SCALES = [0.7, 0.9, 1.05, 1.12, 1.16, 1.19, 1.21, 1.22]
COLOURS = {"control": "#009E73", "calls": "#CC79A7", "files": "#E69F00", "cameras": "#0072B2"}
PLACES = {"office": (0, 1), "hub": (1, 0.5), "plant": (0, 0), "cloud": (2, 0.5)}
# Each flow's line runs a little beside its nodes, so that flows on one link stay apart.
LINES = {
    "files": ([0, 1, 2], [1.08, 0.58, 0.58]),
    "calls": ([0, 1, 2], [1.02, 0.52, 0.52]),
    "cameras": ([0, 1, 2], [-0.06, 0.44, 0.44]),
    "control": ([0, 0.92, 0], [0.96, 0.5, 0.04]),
}

figure, (drawing, plot) = plt.subplots(1, 2, figsize=(8.5, 2.6), width_ratios=[2, 3], layout="constrained")
for flow, (xs, ys) in LINES.items():
    drawing.plot(xs, ys, color=COLOURS[flow], linewidth=2)
for node, place in PLACES.items():
    drawing.text(*place, node, ha="center", va="center", bbox={"boxstyle": "round,pad=0.7", "fc": "white"})
drawing.set(title="You describe the flows", xlim=(-0.3, 2.3), ylim=(-0.25, 1.25))
drawing.axis("off")

cases = [api.predict(NETWORK, scale=scale, effort=0.02).assign(percent=100 * scale) for scale in SCALES]
table = pd.concat(cases).query("case != 'base'")
for flow, rows in table.groupby("flow"):
    colour = COLOURS[flow]
    plot.plot(rows["percent"], 1e3 * rows["p99_s"], color=colour)
    plot.fill_between(
        rows["percent"], 1e3 * rows["lower_p99_s"], 1e3 * rows["upper_p99_s"], color=colour, alpha=0.2, lw=0
    )
plot.axhline(15, color=COLOURS["cameras"], linestyle="--", linewidth=1)
plot.text(71, 15.5, "the cameras' SLO", color=COLOURS["cameras"])
plot.set(title="hopcast predicts their latency", xlabel="Traffic (% of today's)", ylabel="p99 (ms)")
plot.set(xlim=(70, 122), ylim=(0, 22))
plot.spines[["top", "right"]].set_visible(False)
figure.legend(drawing.lines, list(LINES), loc="outside right center", frameon=False)
figure.savefig(sys.argv[1], dpi=110)
