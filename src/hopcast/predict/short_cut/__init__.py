"""The short cut: each port worked out by queueing theory, and the ports added up along each path.

Its upper ends err to the safe side. docs/plan.md has the formulas, and what they cover.
"""
