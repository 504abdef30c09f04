"""Make calls of `hopcast.api` in one process, and print the CPU seconds and the peak memory in kB of each.

    python api_calls.py JSON

The argument lists the calls, each as its folder, its function and its keywords.
"""

import gc
import json
import os
import resource
import sys
import time

from hopcast import api

if __name__ == "__main__":
    for folder, function, keywords in json.loads(sys.argv[1]):
        os.chdir(folder)
        gc.freeze()  # or a call's time would depend on whether a collection goes through all the libraries
        start_s = time.process_time()
        getattr(api, function)(**keywords)
        print(time.process_time() - start_s, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
