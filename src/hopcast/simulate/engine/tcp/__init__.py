"""TCP, for bulk flows and finite transfers. Windows and sequence numbers count whole segments.

The sender has slow start (RFC 5681), recovery by selective acknowledgements (RFC 6675) with proportional rate
reduction (RFC 6937), and time-outs (RFC 6298). It finds losses with RACK (RFC 8985), but sends no tail-loss
probes. `reno`, `cubic` or `dctcp` sets its window, and each of them reacts to marks
(RFC 3168). The timers and the rounding are Linux's.
"""
