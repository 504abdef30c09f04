defaults:
  link: {rate: 100 Mbit/s, buffer: 200 packets, scheduler: sp}
links:
  - {nodes: [office, hub], delay: 1 ms}
  - {nodes: [hub, cloud], delay: 3 ms}
  - {nodes: [hub, plant], delay: 2 ms}
  - {nodes: [office, plant], delay: 5 ms, metric: 3}
  - {nodes: [plant, cloud], delay: 6 ms, metric: 3, rate: 50 Mbit/s}
flows:
  - {name: control, from: office, to: plant, class: 0, period: 2 ms, packet_size: 100 B, slo: {max: 5 ms}}
  - {name: calls, from: office, to: cloud, class: 1, rate: 5 Mbit/s, packet_size: 172 B, slo: {p99: 12 ms}}
  - {name: files, from: office, to: cloud, class: 2, rate: 40 Mbit/s, packet_size: 1400 B}
  - {name: cameras, from: plant, to: cloud, class: 2, rate: 30 Mbit/s, packet_size: 1200 B, slo: {p99: 15 ms}}
