# A control loop and a camera share a link. One is periodic and the other shaped, so `hopcast bound` can guarantee their latency.
defaults:
  link: {rate: 100 Mbit/s, delay: 500 ns}
  node: {delay: 2 us}
links:
  - {nodes: [sensor, switch]}
  - {nodes: [camera, switch]}
  - {nodes: [switch, controller]}
flows:
  - {name: control, from: sensor, to: controller, period: 800 us, packet_size: 100 B, slo: {max: 200 us}}
  - {name: video, from: camera, to: controller, rate: 40 Mbit/s, packet_size: 1400 B, shaper: {rate: 50 Mbit/s, burst: 7 kB}}
