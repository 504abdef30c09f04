"""Helpers that several test files share."""

import compileall
import copy
import fcntl
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import warm_python
import yaml
from hypothesis import strategies as st

from hopcast.config.recipe import Recipe
from hopcast.config.simulate import BuiltinSimulation
from hopcast.evaluation.held_out import predict_held_out
from hopcast.features.build import build
from hopcast.features.join import with_labels
from hopcast.features.shards import Shards
from hopcast.network.flow import Flow
from hopcast.network.link import Link
from hopcast.network.model import Network, Node
from hopcast.network.traffic import Recording, Trace
from hopcast.predict.simulation.episodes import Episodes
from hopcast.simulate.precompile import precompile
from hopcast.trained.predictor import Predictor
from hopcast.training.checkpoint import Checkpoint
from hopcast.training.fit import fit
from hopcast.training.fold import Fold
from hopcast.training.job import TrainingJob

ROOT = Path(__file__).parent.parent
# A run that `warm_python` serves needs no job server of its own.
ALREADY_WARM = {"HOPCAST_JOB_SERVER": "off"}


def line(flows, rates_bps=(1e9, 1e9), name="line", **link):
    """Nodes a, b, c and so on in a row. A flow is a Flow, or a path such as "ab" for 10 Mbit/s along it."""
    nodes = "abcdefgh"[: len(rates_bps) + 1]
    return Network(
        name,
        tuple(map(Node, nodes)),
        tuple(Link(*ends, rate, **link) for ends, rate in zip(pairwise(nodes), rates_bps, strict=True)),
        tuple(flow if isinstance(flow, Flow) else Flow(flow, tuple(flow), 1e7, 2904) for flow in flows),
    )


def duplex(flows, rates_bps=(1e9, 1e9), **link):
    """A `line` with the same links the other way, as TCP needs."""
    forward = line(["ab"], rates_bps, **link)
    back = tuple(replace(link, source=link.target, target=link.source) for link in forward.links)
    return replace(forward, links=forward.links + back, flows=tuple(flows))


def replayed(flow, times_s, bits):
    """The flow as a trace that sends these packets once, and then nothing for 1,000 s."""
    recording = Recording(np.append(np.diff(times_s), 1000.0), np.array(bits, np.int64))
    return replace(
        flow,
        rate_bps=recording.packets_per_s * np.mean(bits),
        packet_size_bits=np.mean(bits),
        size_mix=recording.size_mix,
        traffic=Trace(recording, times_s[0]),
        shaper=None,
    )


def statistics(rows, source="test"):
    frame = pd.DataFrame(rows)
    frame.attrs["source"] = source
    return frame


@cache
def compile_package():
    """Fill Python's and numba's caches beside the sources, so that no copy of them has to compile again."""
    with (ROOT / "pyproject.toml").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # one worker compiles, and the others wait for it
        compileall.compile_dir(ROOT / "src", quiet=1)
        precompile()
        episodes = Episodes(np.ones(1), np.ones(1))
        for bisect in (episodes.surely_below, episodes.surely_above):
            bisect(np.ones(1), 2.0)
        _compile_gru()


def _compile_gru():
    import torch  # it takes seconds to load, and most tests need none

    from hopcast.models.queue.gru import Gru
    from hopcast.models.queue.walks import Walks

    walks = Walks.of(torch.tensor([1]), torch.tensor([0]))
    Gru(1, 1).walk(walks, torch.ones(1, 1), torch.ones(1, 1)).last.backward()


def programs_path(*first):
    """Return a PATH with these folders, and then this environment's programs."""
    return os.pathsep.join(map(str, [*first, Path(sys.executable).parent, os.environ["PATH"]]))


def copy_or_link(source, target):
    """Link a cache's file if possible, which is safe since Python and numba only ever replace one."""
    if "__pycache__" in source:
        with suppress(OSError):
            os.link(source, target)
            return
    shutil.copy2(source, target)


def package_state(source):
    """Return the size and time of each file of the package in `source`. An unedited copy has the same."""
    state = {}
    for folder, _, names in os.walk(source / "hopcast"):
        if not folder.endswith("__pycache__"):
            for name in names:
                stat = os.lstat(f"{folder}/{name}")
                state[folder.removeprefix(str(source)), name] = (stat.st_size, stat.st_mtime_ns)
    return state


@dataclass
class Checkout:
    """A copy of the workflow and the package, which a test may edit and run.

    While the copy equals the `preloaded` package, its programs start with that one imported. After any edit
    they import the copy.
    """

    folder: Path
    source: Path
    preloaded: Path
    preloaded_state: dict

    @classmethod
    def at(cls, folder):
        compile_package()
        folder.mkdir(parents=True, exist_ok=True)
        for name in ("workflow", "config", "envs", "slurm", "profiles", "omnet", "src"):
            ignore = shutil.ignore_patterns("*.egg-info")
            shutil.copytree(
                ROOT / name, folder / name, symlinks=True, ignore=ignore, copy_function=copy_or_link
            )
        shutil.copy2(ROOT / "Snakefile", folder)
        return cls(folder, folder / "src", ROOT / "src", package_state(ROOT / "src"))

    @classmethod
    def installed(cls, folder, site_packages):
        """An installed package, which runs in `folder`."""
        return cls(folder, site_packages, site_packages, package_state(site_packages))

    def preload(self):
        """Import the edited package only once, which pays for a study of many jobs. Call it at most once."""
        self.preloaded = self.source
        self.preloaded_state = package_state(self.source)

    def program(self, name, warm=True):
        """Return the path of `python`, `snakemake` or `hopcast`: that of `warm_python`, if `warm`."""
        if not warm:
            return Path(sys.executable).with_name(name)
        if package_state(self.source) == self.preloaded_state:
            return warm_python.with_hopcast(self.preloaded) / name
        return warm_python.with_libraries() / name

    def make_scripts_write_empty_files(self):
        """Each script ends before its imports. It keeps them, because the code hashes follow them."""
        start = "for path in snakemake.output:\n    open(path, 'w').close()\nraise SystemExit\n"
        for script in (self.folder / "workflow/scripts").glob("*.py"):
            script.write_text(start + script.read_text(encoding="utf-8"), encoding="utf-8")

    def environment(self, **variables):
        """The variables for a program that runs in the checkout. A value of None removes one."""
        own = {"PATH": programs_path(), "PYTHONPATH": str(self.source)}
        merged = os.environ | own | variables
        return {key: value for key, value in merged.items() if value is not None}

    def snakemake(self, *arguments, config=None, succeeds=True, warm=True, **variables):
        """Run Snakemake and return its output. It and its jobs use `warm_python`, unless `warm` is False."""
        if config is not None:
            (self.folder / "test.yaml").write_text(yaml.safe_dump(config))
            arguments = (*arguments, "--configfile", "test.yaml")
        run = subprocess.run(
            [self.program("snakemake", warm), "--cores", "2", "--scheduler", "greedy", *arguments],
            cwd=self.folder,
            env=self.environment(**(ALREADY_WARM if warm else {}) | variables),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=900,
        )
        assert (run.returncode == 0) == succeeds, run.stdout[-5000:]
        return run.stdout

    def kill_when(self, happened, *arguments, config, **variables):
        """Start Snakemake, and kill it and its jobs without warning. Then remove its lock, as a user must."""
        (self.folder / "test.yaml").write_text(yaml.safe_dump(config))
        # Its jobs still import hopcast and load the engine, which leaves time to kill them.
        program = warm_python.with_libraries() / "snakemake"
        command = [program, "--cores", "2", "--scheduler", "greedy", *arguments, "--configfile", "test.yaml"]
        environment = self.environment(**ALREADY_WARM | variables)
        with subprocess.Popen(command, cwd=self.folder, env=environment, process_group=0) as run:
            while not happened():
                assert run.poll() is None, "the run ended first"
                time.sleep(0.005)
            os.killpg(run.pid, signal.SIGKILL)
        self.snakemake("--unlock", config=config)

    def would_run(self, *targets, config=None, **variables):
        """The rules of a dry run."""
        output = self.snakemake("--dry-run", *(targets or ["all"]), config=config, **variables)
        return set(re.findall(r"^ *(?:local)?rule (\w+):", output, re.MULTILINE)) - {"all"}


def kept_to_one_thread(log):
    """Whether a job's log shows no more CPU time than one thread can take."""
    wall_s, cpu_s = map(float, re.search(r"wall_s=(\S+) cpu_s=(\S+)", log.read_text()).groups())
    return cpu_s <= 1.1 * wall_s + 0.05


needs_omnet = pytest.mark.skipif(
    not (shutil.which("opp_run") and os.environ.get("INET_ROOT")),
    reason="needs opp_run on PATH, and INET_ROOT",
)


needs_namespaces = pytest.mark.skipif(
    not (shutil.which("tc", path=f"{os.environ['PATH']}:/usr/sbin") and shutil.which("unshare"))
    or subprocess.run(["unshare", "-Urn", "true"], capture_output=True).returncode,
    reason="needs iproute2, and user namespaces",
)


needs_dnc = pytest.mark.skipif(
    not os.environ.get("HOPCAST_DNC_CLASSPATH"), reason="needs HOPCAST_DNC_CLASSPATH"
)


def joined(networks, simulation, labels, sim_rate_bps=None):
    recipe = Recipe(detail="flows", simulation=BuiltinSimulation(link_rate_bps=sim_rate_bps))
    return with_labels(build(networks, recipe, simulation), labels)


def first_fold(features, split):
    return Fold(features if isinstance(features, Shards) else Shards.of(features), split)


def fitted(features, split, settings, targets, seed=0, **options):
    return fit(first_fold(features, split), TrainingJob(settings, targets, seed, **options))


class KilledAfter(Checkpoint):
    """A checkpoint that ends its training after the second epoch."""

    def offer(self, state):
        super().offer(state)
        if state["epoch"] == 2:
            raise KeyboardInterrupt


def held_out(model, features, split):
    return first_fold(features, split).held_out(model)


def held_out_rows(model, features, split, probes=0):
    return predict_held_out(model, first_fold(features, split), probes)


def predict(model, features):
    return Predictor(model).predict(features)


def changed(config, place, value):
    """A copy with another value at a place like "studies.0.name"."""
    config = node = copy.deepcopy(config)
    *steps, last = place.split(".")
    for step in steps:
        node = node[int(step)] if step.isdigit() else node.setdefault(step, {})
    node[last] = value
    return config


@contextmanager
def edited(path, text=b"# edited\n"):
    before, stat = path.read_bytes(), path.stat()
    path.write_bytes(before + text)
    try:
        yield
    finally:
        path.write_bytes(before)
        os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))


def mirrored(name):
    folder = Path(os.environ.get("HOPCAST_MIRROR", ""), name)
    if not os.environ.get("HOPCAST_MIRROR") or not folder.is_dir():
        pytest.skip(f"needs the public {name} data: set HOPCAST_MIRROR to a mirror that has it")
    return folder.resolve()


@st.composite
def mutated(draw, text):
    """The text's bytes, with a few stretches replaced."""
    content = bytearray(text.encode())
    pieces = st.binary(max_size=4) | st.sampled_from(
        [b",", b";", b'"', b"\n", b"-1", b"nan", b"1e999", b"0", b"[", b"<"]
    )
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(content)))
        content[start : start + draw(st.integers(0, 6))] = draw(pieces)
    return bytes(content)
