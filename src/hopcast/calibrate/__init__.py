"""Fitting the simulator's equipment to measurements.

A fixed delay only shifts a flow's latencies, so `shifts` works those out directly. Any other parameter needs
a new simulation for each value: `search` tries them on the short runs of `trial_runs`. `whole_fit` repeats
the fit without some of the measurements, for the errors that `fit_errors` turns into intervals.
"""
