"""Answers that need no packets: what distance, overloads and bounds on each port settle.

They work on arrays, and on all equal paths at once, so that a plan can ask for every failure.
docs/formulas.md has the method. Only `mg1_estimates.py` approximates, and it decides no verdict.
"""
