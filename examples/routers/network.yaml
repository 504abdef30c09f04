# A plant's network of five routers like HVNet's, so that the model trained on those can speak for them.
#
# The machines at e run in cycles of 1 ms, and their controller at a computes for 400 us of each.
# That leaves 600 us for a command to arrive, and one in 1,000 may be late.
# The monitor at d reads the telemetry every tenth cycle, and needs 99% of it by then.
model: hvnet
defaults:
  link: {rate: 800 Mbit/s, delay: 50 ns}
  flow: {packet_size: 363 B}
links:
  - {nodes: [a, c]}
  - {nodes: [b, c]}
  - {nodes: [c, d]}
  - {nodes: [d, e]}
flows:
  - {name: control, from: a, to: e, rate: 2 Mbit/s, slo: {p99.9: 600 us}}
  - {name: telemetry, from: b, to: d, rate: 20 Mbit/s, slo: {p99: 10 ms}}
  - {name: sync, from: a, to: e, rate: 300 Mbit/s}
  - {name: backup, from: b, to: e, rate: 200 Mbit/s}
  - {name: logs, from: d, to: e, rate: 60 Mbit/s}
