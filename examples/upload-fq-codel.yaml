# upload.yaml with fq-codel on the uplink. The call meets its SLO, and the upload loses no speed.
links:
  - {nodes: [laptop, router], rate: 1 Gbit/s}
  - {nodes: [router, provider], rate: 20 Mbit/s, delay: 5 ms, buffer: 300 ms, scheduler: fq-codel}
flows:
  - {name: call, from: laptop, to: provider, period: 20 ms, packet_size: 172 B, slo: {p99: 50 ms, jitter: 10 ms, loss: 1%}}
  - {name: upload, from: laptop, to: provider, packet_size: 1448 B, traffic: {model: tcp, congestion_control: cubic}}
