# The default: needs no download and no outside program. config/README.md lists every key.
studies:
  - name: example
    dataset: {kind: generated, networks: 60}  # its labels are synthetic
    simulate: {engine: builtin, duration_s: 1}
    experiments:
      - name: holdout
        split: {test_share: 0.25}
        seeds: [0, 1, 2]
        models:
          - {kind: sim2hw}
      - name: tuned
        split: {test_share: 0.25}
        models:
          - {kind: hopcast, epochs: 20, members: 3, search: {trials: 4, startup_trials: 2, trials_per_round: 2}}
      - name: bounds
        split: {test_share: 0.25}
        targets: [mean_s, min_s, p50_s, p90_s, p99_s, max_s]
        models:
          - {kind: nc-gnn}
          - {kind: nc-gnn, name: nc-gnn-no-bounds, bounds_input: false}
    probe_counts: [3, 10]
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
