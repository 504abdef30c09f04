"""Gamma fits of the inter-send time, one for each flow rate."""

from dataclasses import replace
from pathlib import Path

import pandas as pd
from pydantic import BaseModel, Field, FiniteFloat, TypeAdapter, ValidationError

from hopcast.base.errors import HopcastError, some
from hopcast.base.files import StrPath
from hopcast.formats.network_file.document import read_document
from hopcast.network.model import Network
from hopcast.network.traffic import Gamma
from hopcast.tables.table import NUMBER, Table, required

GAMMA = Table(
    "gamma", ("rate_bps",), tuple(required(name, NUMBER) for name in ("rate_bps", "shape", "scale_s"))
)


class _Fit(BaseModel):
    shape: float = Field(ge=0.01, le=1e6)
    scale: float = Field(ge=1e-15, le=1e6)


def read_gamma(path: StrPath) -> pd.DataFrame:
    """A gamma table, or Sim2HW's JSON, which is keyed by the rate in bytes a second."""
    if Path(path).suffix.lower() == ".parquet":
        return GAMMA.read(path)
    document = read_document(Path(path))
    try:
        fits = TypeAdapter(dict[FiniteFloat, _Fit]).validate_python(document.content)
    except ValidationError as error:
        raise HopcastError(
            f"{document.at(error.errors()[0]['loc'])}: {error.errors()[0]['msg']}. "
            'Gamma fits are written {"<bytes a second>": {"shape": 1.1, "scale": <seconds>}}.'
        ) from None
    rows = [(rate * 8, fit.shape, fit.scale) for rate, fit in fits.items()]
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
