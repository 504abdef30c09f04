"""The parts of `bound_soundness.py`. They know hopcast's networks and engine, and not how it bounds."""
