# Invented routers, which stand in for real ones so that the example has probes. Nothing here was measured.
# Each takes 20 us for a packet, and picks up its packets in batches.
kinds:
  default: {delay: 20 us, random_delay: 10 us, random_spread: 0.5}
