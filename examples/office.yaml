# An office's uplink, which gives calls priority over a backup and web traffic.
version: 1
name: office
defaults:
  node: {delay: 5 us}
  link: {rate: 1 Gbit/s, delay: 500 ns, buffer: 256 packets}
nodes:
  - {name: router, delay: 20 us}
links:
  - {nodes: [phones, switch]}
  - {nodes: [desks, switch]}
  - {nodes: [server, switch]}
  - {nodes: [switch, router]}
  - {nodes: [router, cloud], rate: 100 Mbit/s, delay: 4 ms, scheduler: drr, weights: [60, 30, 10]}
flows:
  - {name: calls, from: phones, to: cloud, class: 0, rate: 2 Mbit/s, packet_size: 160 B, traffic: cbr, slo: {p99: 5 ms, loss: 0.1%}}
  - name: web
    from: desks
    to: cloud
    class: 1
    rate: 30 Mbit/s
    packet_size: [{size: 64 B, share: 40%}, {size: 1400 B, share: 60%}]
    traffic: {model: on-off, on: 20 ms, off: 30 ms}
  - name: backup
    from: server
    to: cloud
    class: 2
    rate: 45 Mbit/s
    packet_size: 1400 B
    traffic: {model: gamma, shape: 0.5}
    shaper: {rate: 50 Mbit/s, burst: 15 kB}
