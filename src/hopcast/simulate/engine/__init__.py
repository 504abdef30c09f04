"""The built-in engine.

Time is a whole number of picoseconds, and advances in windows that fit the processor's cache:
`sources` makes a window's packets, `feed_forward` or `events` carries them, and histograms take those
that arrive. numba checks only a function's own file before it trusts its cache, so a compiled function
calls compiled functions of its own file alone.
"""
