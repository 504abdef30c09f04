# incast.yaml with ECN on the switches and DCTCP on the hosts. The queue stays short, so the answers meet their SLO.
defaults:
  link: {delay: 2 us}
  flow: {packet_size: 1448 B}
fabric:
  topology: leaf-spine
  leaves: 2
  spines: 2
  hosts_per_leaf: 18
  host_links: {rate: 10 Gbit/s}
  switch_links: {rate: 100 Gbit/s}
  switches: {shared_buffer: 4 MB, ecn: 65 kB}
flows:
  - name: answers
    senders: h1..h16
    to: h0
    period: 10 ms
    traffic: {model: transfers, sizes: 20 kB, congestion_control: dctcp}
    slo: {completion: {p99: 1 ms}}
  - name: files
    senders: rack1
    to: h0
    load: 25%
    traffic: {model: transfers, sizes: 2 MB, congestion_control: dctcp}
