links:                         # full duplex; one output queue at each end
  - {nodes: [a, b], rate: 1 Gbit/s, delay: 50 ns, framing: udp-ethernet}
  - {nodes: [b, c], rate: 100 Mbit/s, buffer: 64 packets}
flows:
  - name: video
    path: [a, b, c]            # or from: and to:, for the shortest path
    rate: 20 Mbit/s            # counts packet_size bits
    packet_size: 363 B
    traffic: poisson
    slo: {p99.9: 2 ms}
