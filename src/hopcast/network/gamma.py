"""Gamma fits of the inter-send time, one for each flow rate."""

import json
from dataclasses import replace
from pathlib import Path

import pandas as pd

from hopcast.errors import HopcastError, some
from hopcast.files import StrPath
from hopcast.network.model import Network
from hopcast.network.traffic import Gamma
from hopcast.tables import NUMBER, Table, required

GAMMA = Table(
    "gamma", ("rate_bps",), tuple(required(name, NUMBER) for name in ("rate_bps", "shape", "scale_s"))
)


def read_gamma_json(path: StrPath) -> pd.DataFrame:
    """Sim2HW's file, which is keyed by the rate in bytes a second."""
    fits = json.loads(Path(path).read_bytes())
    rows = [(float(rate) * 8, fit["shape"], fit["scale"]) for rate, fit in fits.items()]
    return GAMMA.conform(pd.DataFrame(rows, columns=GAMMA.columns))


def with_gamma(network: Network, fits: pd.DataFrame) -> Network:
    """Give every flow the fit for its rate."""
    by_rate = {
        round(rate): Gamma(shape, scale) for rate, shape, scale in fits[GAMMA.columns].to_numpy().tolist()
    }
    if unfitted := [flow.name for flow in network.flows if round(flow.rate_bps) not in by_rate]:
        raise HopcastError(f"{network.name}: there is no gamma fit for the rate of flow {some(unfitted)}")
    flows = tuple(replace(flow, traffic=by_rate[round(flow.rate_bps)]) for flow in network.flows)
    return replace(network, flows=flows)
