# Five routers like HVNet's, so that the model trained on those can speak for them.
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
  - {name: control, from: a, to: e, rate: 2 Mbit/s, slo: {p99.9: 800 us}}
  - {name: telemetry, from: b, to: d, rate: 20 Mbit/s, slo: {p99: 750 us}}
  - {name: sync, from: a, to: e, rate: 300 Mbit/s}
  - {name: backup, from: b, to: e, rate: 200 Mbit/s}
  - {name: logs, from: d, to: e, rate: 60 Mbit/s}
