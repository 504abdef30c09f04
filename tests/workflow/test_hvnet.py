"""config/hvnet.yaml with one seed, on the real data."""

import pandas as pd
import pytest
from support import Checkout

pytestmark = pytest.mark.workflow
CONFIG = ("--config", "set=hvnet.paper-split.seeds=[0]", "--configfile", "config/hvnet.yaml")
MODELS = [
    f"results/hvnet/experiments/paper-split/{name}/predictions.parquet" for name in ("sim2hw", "hop-count")
]


@pytest.fixture(scope="module")
def checkout(sim2hw_data, tmp_path_factory):
    checkout = Checkout.at(tmp_path_factory.mktemp("hvnet"))
    checkout.snakemake(
        *MODELS, "results/hvnet/figures/hdr.pdf", *CONFIG, HOPCAST_MIRROR=str(sim2hw_data.parent)
    )
    return checkout


@pytest.mark.parametrize(
    ("path", "seeds", "mape", "mdape", "tolerance"),
    [(MODELS[0], 1, 27.2, 19.8, 2.5), (MODELS[1], 1, 29.3, 20.6, 0.05)],
)
def test_the_paper_is_reproduced(checkout, path, seeds, mape, mdape, tolerance):
    rows = pd.read_parquet(checkout.folder / path)
    errors = (100 * (rows["predicted"] / rows["actual"] - 1).abs()).groupby(rows["seed"])
    assert errors.size().tolist() == [685 * 10] * seeds
    assert [errors.mean().mean(), errors.median().mean()] == pytest.approx([mape, mdape], abs=tolerance)


def test_neither_another_mirror_nor_edited_code_repeats_the_download(checkout):
    assert checkout.would_run(*MODELS, *CONFIG, HOPCAST_MIRROR="elsewhere") == set()
    for name in ("downloads/download", "sim2hw_files"):
        with (checkout.folder / f"src/hopcast/datasets/{name}.py").open("a") as file:
            file.write("# edited\n")
    rules = checkout.would_run(*MODELS, *CONFIG)
    assert "import_hvnet" in rules and "download_sim2hw" not in rules
