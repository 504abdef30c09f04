# An industrial ring of four switches. The control messages follow a schedule, the inspection camera has a
# credit-based shaper, and a backup takes what is left. `hopcast bound` proves the three deadlines.
defaults:
  node: {delay: 2 us}
  link:
    rate: 100 Mbit/s
    delay: 250 ns
    framing: ethernet
    scheduler: sp
    idle_slopes: {1: 40 Mbit/s}
    buffer: [32 packets, 128 packets, 64 packets]
links:
  - {nodes: [cabinet, press]}
  - {nodes: [press, robot]}
  - {nodes: [robot, inspection]}
  - {nodes: [inspection, cabinet]}
flows:
  - {name: robot-command, path: [cabinet, press, robot], period: 1 ms, offset: 0 us, packet_size: 128 B, slo: {max: 100 us}}
  - {name: press-command, path: [cabinet, press], period: 1 ms, offset: 250 us, packet_size: 96 B, slo: {max: 50 us}}
  - {name: robot-status, path: [robot, press, cabinet], period: 2 ms, offset: 500 us, packet_size: 256 B, slo: {max: 350 us, jitter: 100 us}}
  - name: pictures
    path: [inspection, robot, press, cabinet]
    class: 1
    rate: 24 Mbit/s
    packet_size: 1500 B
    traffic: {model: bursts, on: 10 ms, off: 30 ms}
    slo: {p99: 20 ms}
  - {name: backup, path: [robot, press, cabinet], class: 2, packet_size: 1518 B, traffic: tcp}
