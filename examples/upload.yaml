# A call beside an upload, on a home router whose uplink has a large FIFO buffer. The upload fills that buffer,
# so the call misses its SLO. upload-fq-codel.yaml has the cure.
links:
  - {nodes: [laptop, router], rate: 1 Gbit/s}
  - {nodes: [router, provider], rate: 20 Mbit/s, delay: 5 ms, buffer: 300 ms}
flows:
  - {name: call, from: laptop, to: provider, period: 20 ms, packet_size: 172 B, slo: {p99: 50 ms, jitter: 10 ms, loss: 1%}}
  - {name: upload, from: laptop, to: provider, packet_size: 1448 B, traffic: {model: tcp, congestion_control: cubic}}
