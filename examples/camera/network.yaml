# A camera on a 100 Mbit/s uplink. Its mean rate is only 4 Mbit/s, but each key frame leaves as one burst, and
# the door's messages wait behind it. camera.csv is two seconds of a made-up camera; a pcap file works too.
links:
  - {nodes: [camera, switch], rate: 1 Gbit/s}
  - {nodes: [door, switch], rate: 100 Mbit/s}
  - {nodes: [switch, recorder], rate: 100 Mbit/s, buffer: 256 kB}
flows:
  - {name: video, from: camera, to: recorder, traffic: {model: trace, file: camera.csv}, slo: {p99: 15 ms}}
  - {name: door, from: door, to: recorder, period: 10 ms, packet_size: 64 B, slo: {p99.9: 15 ms}}
