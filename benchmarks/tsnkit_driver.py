"""Run one of tsnkit's methods. against_tsnkit.py starts this with a Python that has tsnkit.

Arguments: the method, its CPU seconds for each instance, and the instances' N_task.csv. It prints a line of
JSON for each. The time is for reading the files, solving, and working out the gate lists.
"""

import contextlib
import importlib
import json
import os
import signal
import sys
import time
from typing import Any


def solve(method: Any, task: str) -> str:
    solver = method(1)
    solver.init(task, task.removesuffix("task.csv") + "topo.csv")
    solver.prepare()
    if solver.solve().result.name != "schedulable":
        return "failed"
    solver.output()
    return "scheduled"


def main() -> None:
    name, limit_s, *tasks = sys.argv[1:]
    method = getattr(importlib.import_module(f"tsnkit.models.{name}"), name)
    for task in tasks:
        # A child of its own can be stopped inside a solver's library too, and has no start-up.
        if child := os.fork():
            if os.waitpid(child, 0)[1] == signal.SIGPROF:
                print(json.dumps({"outcome": "unfinished", "cpu_s": float(limit_s)}), flush=True)
            continue
        signal.setitimer(signal.ITIMER_PROF, float(limit_s))
        started_s = time.process_time()
        outcome = "error"
        with contextlib.redirect_stdout(None), contextlib.suppress(Exception):
            outcome = solve(method, task)
        signal.setitimer(signal.ITIMER_PROF, 0)
        print(json.dumps({"outcome": outcome, "cpu_s": time.process_time() - started_s}), flush=True)
        os._exit(0)


if __name__ == "__main__":
    main()
