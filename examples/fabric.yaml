# 32 hosts in a leaf-spine, which all send to each other at 40% load. Most transfers are short, and most bytes are in long ones.
defaults:
  link: {delay: 1 us}
fabric:
  topology: leaf-spine
  leaves: 4
  spines: 2
  hosts_per_leaf: 8
  host_links: {rate: 25 Gbit/s}
  switch_links: {rate: 100 Gbit/s}
  switches: {shared_buffer: 12 MB, ecn: 65 kB}
  hosts: {scheduler: fq-codel}  # as in Linux, a host serves its transfers in turn
flows:
  - name: rpc
    senders: hosts
    receivers: hosts
    load: 40%
    packet_size: 1448 B
    traffic: {model: transfers, sizes: fabric-sizes.csv, congestion_control: dctcp}
    slo:
      completion: {p99: 1 ms, up_to: 100 kB}
      slowdown: {p99: 20, over: 100 kB}
