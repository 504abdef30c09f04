"""The schedulers. Each is one module of this folder with a subclass of `Scheduler`, and one entry here.

A service curve in `bounds/worst_case/service.py` is optional. Without one, its flows have no bound.
"""

from hopcast.network.keys import by_name
from hopcast.network.schedulers.credit_based import CreditBased
from hopcast.network.schedulers.drr import Drr
from hopcast.network.schedulers.fifo import Fifo
from hopcast.network.schedulers.fq_codel import FqCodel
from hopcast.network.schedulers.gated import Gated
from hopcast.network.schedulers.scheduler import Scheduler
from hopcast.network.schedulers.strict_priority import StrictPriority
from hopcast.network.schedulers.virtual_clock import VirtualClock
from hopcast.network.schedulers.wfq import Wfq

_SCHEDULERS: tuple[Scheduler, ...] = (
    Fifo(),
    StrictPriority(),
    Wfq(),
    VirtualClock(),
    Drr(),
    FqCodel(),
)
SCHEDULERS = {each.name: each for each in _SCHEDULERS}
SCHEDULER_KEYS = by_name(key for each in _SCHEDULERS for key in each.keys)
CREDIT_BASED = CreditBased()
GATED = Gated()
