"""What the jobs of finished runs took, by rule, beside what the rule asks a cluster for.

Usage: resources.py RESULTS_FOLDER...
"""

import re
import sys
from pathlib import Path

import pandas as pd

RULES = Path(__file__).parent.parent / "workflow" / "rules"
# A cluster job runs Snakemake twice around the script.
SNAKEMAKE_MB = 300


def declared() -> pd.DataFrame:
    """First attempts. Amounts that depend on the job are left empty."""
    text = "".join(path.read_text(encoding="utf-8") for path in RULES.glob("*.smk"))
    rules = re.findall(r"(?ms)^(?:rule|checkpoint) (\w+):(.*?)(?=^\S|\Z)", text)
    # A loop makes several rules, whose names start alike.
    rules += re.findall(r'(?ms)^    rule:\s+name:\s+f"(\w+)_\{(.*?)(?=^\S|\Z)', text)
    amounts = {name: dict(re.findall(r"(mem_mb|runtime)=growing\((\d+)\)", body)) for name, body in rules}
    return pd.DataFrame.from_dict(amounts, orient="index").astype(float)


def taken(folders: list[str]) -> pd.DataFrame:
    rows = []
    for folder in folders:
        for log in Path(folder).glob("*/logs/**/*.log"):
            if done := re.search(r"wall_s=(\S+) cpu_s=(\S+) peak_mb=(\S+)", log.read_text(encoding="utf-8")):
                rule = log.relative_to(folder).parts[2].removesuffix(".log")
                rows.append((rule, *map(float, done.groups())))
    jobs = pd.DataFrame(rows, columns=["rule", "wall_s", "cpu_s", "peak_mb"]).groupby("rule")
    return jobs.agg(
        jobs=("wall_s", "size"),
        cpu_s=("cpu_s", "sum"),
        longest_s=("wall_s", "max"),
        peak_mb=("peak_mb", "max"),
    )


if __name__ == "__main__":
    table = taken(sys.argv[1:])
    amounts = declared()
    rules = [name if name in amounts.index else name.partition("_")[0] for name in table.index]
    table = table.join(amounts.reindex(rules).set_axis(table.index))
    table["memory_share"] = (table["peak_mb"] + SNAKEMAKE_MB) / table["mem_mb"]
    table["runtime_share"] = table["longest_s"] / 60 / table["runtime"]
    print(table.round(2).to_string(na_rep=""))
    print(table[["memory_share", "runtime_share"]].max().round(2).to_string())
