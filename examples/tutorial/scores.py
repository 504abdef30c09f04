"""Print the main scores of the tutorial's study."""

from hopcast import api

metrics = api.results("results/tutorial")["metrics"]
print(f"{'model':18} {'MAPE':>6} {'MdAPE':>6}  against sim2hw")
for row in metrics[metrics["target"] == "all"].to_dict("records"):
    gap, low, high = (row[f"against.sim2hw.gap{end}_points"] for end in ("", "_low", "_high"))
    against = "" if row["model"] == "sim2hw" else f"{gap:+.1f} ({low:+.1f} to {high:+.1f})"
    print(f"{row['model']:18} {row['mape_percent']:5.1f}% {row['mdape_percent']:5.1f}%  {against}".rstrip())
