"""Compile what the commands need, so that their first run need not.

`make install` runs this: python -m hopcast.api.precompile
"""

import tempfile
from pathlib import Path

from hopcast import api
from hopcast.simulate.precompile import precompile

# The light flow is sampled with test packets.
_NETWORK = """
links: [{nodes: [a, b], rate: 1 Gbit/s}]
flows:
  - {name: light, path: [a, b], rate: 1 kbit/s, packet_size: 1000 B}
  - {name: heavy, path: [a, b], rate: 300 Mbit/s, packet_size: 1000 B}
"""

if __name__ == "__main__":
    precompile()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "network.yaml")
        path.write_text(_NETWORK)
        api.predict(path, effort=0.01)
        path.write_text(_NETWORK.replace("path: [a, b]", "from: a, to: b"))
        api.predict(path, effort=0.01)
