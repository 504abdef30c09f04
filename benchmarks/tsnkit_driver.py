"""Run one of tsnkit's methods. against_tsnkit.py starts this with a Python that has tsnkit.

Arguments: the method, its CPU seconds for each instance, and the instances' N_task.csv. It prints a line of
JSON for each. One time is for reading the files and solving, and the whole one has the gate lists too.
"""

import contextlib
import gc
import importlib
import json
import os
import resource
import signal
import sys
import time
from typing import Any, NoReturn


def with_files(method: Any, task: str) -> Any:
    solver = method(1)
    solver.init(task, task.removesuffix("task.csv") + "topo.csv")
    return solver


def cpu_s() -> float:
    """`ls_pl` works in further processes."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def print_row(outcome: str, solving_s: float, whole_s: float) -> None:
    print(json.dumps({"outcome": outcome, "solving_s": solving_s, "whole_s": whole_s}), flush=True)


def run_in_child(method: Any, task: str, limit_s: float) -> NoReturn:
    os.setpgrp()
    signal.setitimer(signal.ITIMER_PROF, limit_s)
    started_s = cpu_s()
    solved_s = None
    try:
        with contextlib.redirect_stdout(None):
            solver = with_files(method, task)
            solver.prepare()
            outcome = solver.solve().result.name
            solved_s = cpu_s()
            signal.setitimer(signal.ITIMER_PROF, 0)
            if outcome == "schedulable":
                solver.output()
    except Exception as error:
        outcome = type(error).__name__
    print_row(outcome, (solved_s or cpu_s()) - started_s, cpu_s() - started_s)
    os._exit(0)


def main() -> None:
    name, limit_s, *tasks = sys.argv[1:]
    method = getattr(importlib.import_module(f"tsnkit.models.{name}"), name)
    with_files(method, tasks[0])  # the start-up
    gc.freeze()
    for task in tasks:
        # A child of its own can be stopped inside a solver's library too.
        if not (child := os.fork()):
            run_in_child(method, task, float(limit_s))
        if os.waitpid(child, 0)[1] == signal.SIGPROF:
            print_row("unfinished", float(limit_s), float(limit_s))
            with contextlib.suppress(ProcessLookupError):
                os.killpg(child, signal.SIGKILL)


if __name__ == "__main__":
    main()
