# Measures the data set of the default study again, on this machine. Stop other work first.
# Needs Linux with user namespaces and iproute2 (docs/measure.md).
studies:
  - name: testbed
    dataset: {kind: testbed, measure: {networks: 60, repeated: 8, duration_s: 6}}
    simulate: {duration_s: 60}
    experiments:
      - name: holdout
        split: {test_share: 0.25}
        targets: [mean_s, min_s, p25_s, p50_s, p75_s, p90_s, p95_s, p99_s]
        models:
          - {kind: hopcast}
          - {kind: simulation}
