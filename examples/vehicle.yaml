# A car's four zone switches form a ring. Control frames share it with a camera, audio and logs.
# Without a schedule, a control frame may wait for a long frame at every port. See docs/tsn.md.
clock_error: 500 ns
defaults:
  link: {rate: 100 Mbit/s, delay: 50 ns, vlan_tags: 1, max_gate_entries: 16}
  node: {delay: 2 us}
links:
  # The ring.
  - {nodes: [front, left]}
  - {nodes: [left, rear]}
  - {nodes: [rear, right]}
  - {nodes: [right, front]}
  # The devices.
  - {nodes: [computer, front]}
  - {nodes: [front-axle, front]}
  - {nodes: [rear-axle, rear]}
  - {nodes: [camera, rear]}
  - {nodes: [amplifier, left]}
  - {nodes: [modem, right]}
flows:
  # Control. One frame goes to both axles.
  - {name: brake, from: computer, to: [front-axle, rear-axle], period: 1 ms, packet_size: 64 B, slo: {max: 100 us, variation: 5 us}}
  - {name: front-wheels, from: front-axle, to: computer, period: 500 us, packet_size: 48 B, slo: {max: 100 us}}
  - {name: rear-wheels, from: rear-axle, to: computer, period: 500 us, packet_size: 48 B, slo: {max: 100 us}}
  # Media.
  - {name: video, from: camera, to: computer, class: 1, period: 400 us, packet_size: 1200 B, slo: {max: 3 ms}}
  - {name: audio, from: computer, to: amplifier, class: 1, period: 250 us, packet_size: 200 B, slo: {max: 2 ms}}
  # Best effort.
  - {name: logs, from: computer, to: modem, rate: 10 Mbit/s, packet_size: 1400 B, slo: {p99: 5 ms}}
  - {name: update, from: modem, to: rear-axle, rate: 20 Mbit/s, packet_size: 1400 B}
