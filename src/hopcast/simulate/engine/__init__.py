"""The built-in engine.

Time is a whole number of picoseconds, and advances in windows that fit the processor's cache. The sources
make a window's packets, `feed_forward` or `events` carries them, and histograms take those that arrive.
The event loop asks each scheduler's discipline what each port does, and `tcp/` what a transfer sends.
`test_packets` samples light flows, from a log of what their ports have sent.
"""
