# The default: needs no download and no outside program. config/README.md lists every key.
studies:
  - name: example
    dataset: {kind: testbed}  # 60 networks that `hopcast measure` measured
    simulate: {engine: builtin, duration_s: 60}
    experiments:
      - name: holdout
        split: {test_share: 0.25}
        # A flow has 1,800 to 5,400 packets, which is too few for higher quantiles.
        targets: &targets [mean_s, min_s, p25_s, p50_s, p75_s, p90_s, p95_s, p99_s]
        models:
          - {kind: hopcast}
          - {kind: sim2hw}
          - {kind: simulation}
      - name: tuned
        split: {test_share: 0.25}
        targets: *targets
        calibrate: false
        models:
          - {kind: hopcast, epochs: 20, members: 3, search: {trials: 4, startup_trials: 2, trials_per_round: 2}}
      - name: bounds
        split: {test_share: 0.25}
        targets: [mean_s, min_s, p50_s, p90_s, p99_s, max_s]
        calibrate: false
        seeds: [0, 1, 2]  # a claim about a paper needs three
        models:
          - {kind: nc-gnn, fitted_bounds: {statistic: p99_9_s}}  # fitted in each fold, so that they hold
          - {kind: nc-gnn, name: nc-gnn-no-bounds, bounds_input: false}
    probe_counts: [1, 3]
    bounds_comparison: {experiment: bounds, with_bounds: nc-gnn, without_bounds: nc-gnn-no-bounds}

  - name: mhnet-example
    dataset:
      kind: bnnet
      parts:  # labelled by the built-in simulator
        train: {source: generated, networks: 60, topologies: [nsfnet], duration_s: 2000}
        test: {source: generated, networks: 12, topologies: [gbn], duration_s: 2000}
    interpretation: {networks: 2, flows: 40}
    experiments:
      - name: unseen-topology
        split: {train_parts: [train], test_parts: [test]}
        targets: [mean_s, variance_s2, loss]
        models:
          - {kind: mhnet, epochs: 4, networks_per_epoch: 200, iterations: 4}
          - {kind: rnn, epochs: 4, networks_per_epoch: 200}
