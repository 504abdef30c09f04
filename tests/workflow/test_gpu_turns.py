"""How jobs on a GPU are scheduled. No GPU is used: a job only looks for another beside it."""

import pytest
import stand_in_cluster
from support import Checkout

pytestmark = pytest.mark.workflow

SEARCHED = {"kind": "sim2hw", "name": "searched", "search": {"trials": 3, "startup_trials": 2}}
MODELS = [{"kind": "sim2hw"}, {"kind": "hopcast"}, SEARCHED]
STUDY = {"name": "s", "dataset": {"kind": "generated"}, "experiments": [{"name": "e", "models": MODELS}]}
OUTPUTS = [f"results/s/experiments/e/{name}/fold-0.seed-0.safetensors" for name in ("sim2hw", "hopcast")]
OUTPUTS += ["results/s/experiments/e/searched/search/fold-0/trial-0.json"]
JOB = """
import os, pathlib, time

mark = pathlib.Path(f"running-{os.getpid()}")
mark.touch()
deadline = time.monotonic() + float(os.environ["WAIT_S"])
while time.monotonic() < deadline and not os.path.exists("met"):
    if len(list(pathlib.Path().glob("running-*"))) > 1:
        pathlib.Path("met").touch()
    time.sleep(0.02)
mark.unlink()
pathlib.Path(snakemake.output[0]).write_text(str(snakemake.resources.get("gpu")))
"""


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """All that the three jobs need has been made."""
    checkout = Checkout.at(tmp_path_factory.mktemp("gpu"))
    checkout.make_scripts_write_empty_files()
    checkout.snakemake(*OUTPUTS, "--force-use-threads", config={"studies": [STUDY]})
    for script in ("train_model", "run_trial"):
        (checkout.folder / f"workflow/scripts/{script}.py").write_text(JOB)
    stand_in_cluster.install(checkout)
    return checkout


@pytest.mark.parametrize(
    ("device", "options", "side_by_side"),
    [
        ("cuda", [], False),
        ("cuda", ["--jobs", "3", "--resources", "mem_mb=99000"], False),
        ("cuda", ["--resources", "local_gpu=2"], True),
        ("cuda", stand_in_cluster.OPTIONS, True),
        ("cpu", [], True),
    ],
    ids=str,
)
def test_only_local_jobs_on_the_gpu_take_turns(checkout, device, options, side_by_side):
    for path in ("met", *OUTPUTS):
        (checkout.folder / path).unlink(missing_ok=True)
    checkout.snakemake(
        *OUTPUTS,
        "--force-use-threads",
        *options,
        config={"studies": [STUDY], "training": {"device": device}},
        warm="--executor" not in options,
        WAIT_S="60" if side_by_side else "3",
    )
    assert (checkout.folder / "met").exists() == side_by_side
    assert {(checkout.folder / path).read_text() for path in OUTPUTS} == {"1" if device == "cuda" else "None"}
