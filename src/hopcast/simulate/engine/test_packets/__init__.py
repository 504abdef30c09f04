"""Test packets, which give a light flow a large sample in a short run of a busy network.

A test packet waits and is dropped as a packet of its flow would be at that moment, but it takes no capacity.
They are sent as a Poisson process, so they see the network's time averages, as a Poisson flow's packets do.

The engine never carries them. It logs what their ports send, and `passage.py` works out from that log
what becomes of each. `sampler.py` does so window by window. `validity.py` says which flows may have them.
"""

from hopcast.simulate.engine.test_packets.sampler import Sampler, Sampling
from hopcast.simulate.engine.test_packets.validity import can_take_test_packets

__all__ = ["Sampler", "Sampling", "can_take_test_packets"]
