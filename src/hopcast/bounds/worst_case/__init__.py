"""Total flow analysis for packets, with exact curves. docs/bounds.md has each formula and its source.

Times are picoseconds, and an amount of traffic is the time that its port takes to send it, gaps included.
"""
