"""The sources of a run, and their clocks. `network/traffic/` has the traffic models that they follow."""
