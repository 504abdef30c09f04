# The three papers at full size. docs/cluster.md has the jobs, CPU hours and disk.
# Needs rsync, OMNeT++ and INET (docs/simulation.md), and a JDK and DiscoDNC (docs/bounds.md).
studies:
  - name: hvnet-full
    dataset: {kind: hvnet, raw: true}
    # As Sim2HW's simulation was set up.
    simulate: {engine: omnet, duration_s: 60, link_rate_bps: 1.0e+9, buffer_packets: 1001, routes: inet}
    other_simulations:
      short: {$ref: hvnet.yaml#hvnet.other_simulations.short}
    bound: {engine: dnc, ulp_time_limit_s: 300, networks_per_job: 10}
    experiments:
      - $ref: hvnet.yaml#hvnet.paper-split
        models:
          - {kind: sim2hw}
          - $ref: extended.yaml#hvnet-search.paper-split.sim2hw-tuned
          - {kind: hopcast, simulation: short}
      - name: cross-validation
        split: {folds: 10}
        targets: [mean_s, min_s, p50_s, p90_s, p99_s, max_s]  # the network-calculus paper's
        seeds: [0, 1, 2]
        models:
          - {kind: nc-gnn, fitted_bounds: {statistic: p99_9_s}}  # fitted in each fold, so that they hold
          - {kind: nc-gnn, name: nc-gnn-no-bounds, bounds_input: false}
          - {kind: hopcast, simulation: short}
    bounds_comparison: {experiment: cross-validation, with_bounds: nc-gnn, without_bounds: nc-gnn-no-bounds}

  - name: mhnet-full
    dataset:
      kind: bnnet
      parts:  # each is tested on 2,000 GBN samples
        constant-bitrate: {source: v6-traffic-models, folder: constant_bitrate/train, shards: 200}
        constant-bitrate-gbn: {source: v6-traffic-models, folder: constant_bitrate/test, shards: 4, networks: 2000}
        on-off: {source: v6-traffic-models, folder: onoff/train, shards: 200}
        on-off-gbn: {source: v6-traffic-models, folder: onoff/test, shards: 4, networks: 2000}
        autocorrelated: {source: v6-traffic-models, folder: autocorrelated/train, shards: 200}
        autocorrelated-gbn: {source: v6-traffic-models, folder: autocorrelated/test, shards: 4, networks: 2000}
        modulated: {source: v6-traffic-models, folder: modulated/train, shards: 200}
        modulated-gbn: {source: v6-traffic-models, folder: modulated/test, shards: 4, networks: 2000}
        all-multiplexed: {source: v6-traffic-models, folder: all_multiplexed/train, shards: 200}
        all-multiplexed-gbn: {source: v6-traffic-models, folder: all_multiplexed/test, shards: 4, networks: 2000}
    experiments:
      - &traffic-model
        name: constant-bitrate
        split: {train_parts: [constant-bitrate], test_parts: [constant-bitrate-gbn]}
        targets: [mean_s, variance_s2, loss]
        seeds: [0, 1, 2]  # a claim about a paper needs three
        models:  # the default budget is the paper's: 100 epochs of 2,000 samples
          - {kind: mhnet}
          - {kind: mhnet, name: mhnet-exact, batch_size: 1, readout: relu, schedule: constant, learning_rate: 0.001, max_gradient_norm: null}
          - {kind: mhnet, name: mhnet-u, balance_gradients: false}
          - {kind: routenet-fermi}
          - {kind: rnn}
          - {kind: gat}
      - <<: *traffic-model
        name: on-off
        split: {train_parts: [on-off], test_parts: [on-off-gbn]}
      - <<: *traffic-model
        name: autocorrelated
        split: {train_parts: [autocorrelated], test_parts: [autocorrelated-gbn]}
      - <<: *traffic-model
        name: modulated
        split: {train_parts: [modulated], test_parts: [modulated-gbn]}
      - <<: *traffic-model
        name: all-multiplexed
        split: {train_parts: [all-multiplexed], test_parts: [all-multiplexed-gbn]}
