"""A server that also has the hopcast on PYTHONPATH: hopcast_server.py ADDRESS."""

import gc
import sys
from pathlib import Path

from hopcast.pipeline.fingerprint import modules_behind
from hopcast.pipeline.job_server.forks import listen, serve_forks
from hopcast.pipeline.job_server.server import load_hopcast
from hopcast.simulate.precompile import precompile

if __name__ == "__main__":
    gc.disable()
    sys.path.remove(str(Path(__file__).parent.resolve()))
    for module in load_hopcast():
        modules_behind(Path(module.__file__))  # parsed once for the code hashes
    precompile()  # kernels are loaded only when they are first used
    sys.executable = str(Path(sys.argv[1]).with_name("python"))  # Snakemake starts its jobs with this
    serve_forks(listen(sys.argv[1]))
