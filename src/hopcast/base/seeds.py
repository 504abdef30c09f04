"""Independent random streams that depend on names, not on the order of work."""

import hashlib
import json

import numpy as np


def stream(seed: int, *names: str | int) -> np.random.Generator:
    digest = hashlib.sha256(json.dumps([seed, *names]).encode()).digest()
    return np.random.default_rng(np.frombuffer(digest[::-1], "<u4"))  # numpy splits one large number slowly
