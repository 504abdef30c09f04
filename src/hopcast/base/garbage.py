"""Python's garbage collector, set up for a process that imports large libraries and may end soon after."""

import atexit
import gc

# New objects between two collections: more than a command's imports make. Python's own 700 costs a small job
# a third of its time.
GARBAGE_THRESHOLD = 300_000


def collect_garbage_rarely() -> None:
    """Collect seldom from now on, and not when the process ends. Only a program's start may call this."""
    gc.set_threshold(GARBAGE_THRESHOLD)
    atexit.register(gc.freeze)
