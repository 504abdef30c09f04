"""The traffic models. Each is one module of this folder with a subclass of `Traffic`, and one entry here."""

from hopcast.network.keys import by_name
from hopcast.network.traffic.autocorrelated import Autocorrelated
from hopcast.network.traffic.bursts import Bursts
from hopcast.network.traffic.cbr import Cbr
from hopcast.network.traffic.gamma_gaps import Gamma
from hopcast.network.traffic.modulated import Modulated
from hopcast.network.traffic.on_off import OnOff
from hopcast.network.traffic.poisson import Poisson
from hopcast.network.traffic.recording import Recording
from hopcast.network.traffic.tcp import CongestionControl, Tcp
from hopcast.network.traffic.trace import Trace
from hopcast.network.traffic.traffic_model import Burstiness, Clocked, TokenBucket, Traffic
from hopcast.network.traffic.transfer_sizes import SizeDistribution, TransferList
from hopcast.network.traffic.transfers import Transfers

__all__ = [
    "TRAFFIC_KEYS",
    "TRAFFIC_MODELS",
    "Autocorrelated",
    "Burstiness",
    "Bursts",
    "Cbr",
    "Clocked",
    "CongestionControl",
    "Gamma",
    "Modulated",
    "OnOff",
    "Poisson",
    "Recording",
    "SizeDistribution",
    "Tcp",
    "TokenBucket",
    "Trace",
    "Traffic",
    "TransferList",
    "Transfers",
]

# The engine tries them in this order, so the most used come first.
_MODELS: tuple[type[Traffic], ...] = (
    Poisson,
    Gamma,
    Cbr,
    OnOff,
    Autocorrelated,
    Modulated,
    Bursts,
    Trace,
    Tcp,
    Transfers,
)
TRAFFIC_MODELS = {model.kind: model for model in _MODELS}
TRAFFIC_KEYS = by_name(key for model in _MODELS for key in model.keys)
