# Equipment for hopcast's simulate and predict. docs/calibrate.md explains the keys.
version: 1
source: UPC's testbed of Huawei routers and switches
kinds:
  generator: {}
  router: {delay: 7.578 us, buffer: 17.52 MB}
  switch: {delay: 8.968 us, buffer: 1.763 MB}
evidence:
  checksum: 8ef8bd540734
  errors:
    mean: {held_out: 1018, before: 60.6%, after: 6.48%, lower: 0.846, upper: 1.22}
    p50: {held_out: 1018, before: 64.9%, after: 6.64%, lower: 0.834, upper: 1.39}
    p90: {held_out: 1018, before: 60.1%, after: 7.87%, lower: 0.824, upper: 1.34}
    jitter: {held_out: 616, before: 56.5%, after: 6.96%, lower: 0.815, upper: 1.22}
    loss: {held_out: 1018, before: 2.67%, after: 0.656%, lower: -0.0489, upper: 0.0298}
  buffer_at_least: {generator: 32.77 kB}
  packet_rate_up_to: {generator: 1074000 packets/s, switch: 2782000 packets/s, router: 910900 packets/s}
