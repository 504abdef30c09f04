"""Run a command, and write its exit status, CPU seconds and peak memory in kB to a file.

    python usage.py FILE COMMAND...

Linux counts a parent's memory in the peak of its child, so this small process stands between them.
"""

import os
import sys

if __name__ == "__main__":
    file, *command = sys.argv[1:]
    _, status, usage = os.wait4(os.posix_spawn(command[0], command, os.environ), 0)
    with open(file, "w") as output:  # noqa: PTH123 (pathlib is slow to load)
        print(
            os.waitstatus_to_exitcode(status), usage.ru_utime + usage.ru_stime, usage.ru_maxrss, file=output
        )
