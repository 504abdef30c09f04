# probes.csv has what `hopcast measure` found on this network, in Linux namespaces.
defaults:
  link: {rate: 10 Mbit/s, buffer: 64 packets}
  flow: {rate: 1.5 Mbit/s, packet_size: 363 B, slo: {p99: 8 ms}}
links:
  - {nodes: [a, b]}
  - {nodes: [b, c]}
  - {nodes: [c, d]}
  - {nodes: [b, e]}
flows:
  - {name: a-c, from: a, to: c}
  - {name: a-d, from: a, to: d}
  - {name: e-d, from: e, to: d}
  - {name: b-c, from: b, to: c}
  - {name: c-d, from: c, to: d}
  - {name: d-a, from: d, to: a}
  - {name: d-e, from: d, to: e}
  - {name: e-a, from: e, to: a}
