# Variants, ablations and a long search on HVNet (a 2 MB download), and MHNet with all its baselines.
studies:
  - name: hvnet-variants
    dataset: {kind: hvnet}
    simulate: {engine: published}
    experiments:
      - name: paper-split
        split: &paper-split {$ref: hvnet.yaml#hvnet.paper-split.split}
        calibrate: false
        seeds: [0, 1, 2, 3, 4]
        models:
          - {kind: sim2hw}
          - {kind: sim2hw, name: gatv2, operator: gatv2}
          - {kind: sim2hw, name: ggnn, operator: ggnn}
          - {kind: sim2hw, name: min-max, scaling: min-max}
          - {kind: sim2hw, name: z-score, scaling: z-score}
          - kind: sim2hw
            name: weighted
            loss_weights: {min_s: 2, p25_s: 1.5, p95_s: 0.5, p99_s: 0.1, p99_9_s: 0.01, p99_99_s: 0.001, p99_999_s: 0.0001}
          - {kind: sim2hw, name: no-simulation, simulation_input: false}
        published: {$ref: hvnet.yaml#hvnet.paper-split.published}
      - name: cross-validation
        split: {folds: 10}
        calibrate: false
        targets: {$ref: hvnet.yaml#hvnet.bounds.targets}
        models:
          - {kind: nc-gnn}
          - {kind: nc-gnn, name: nc-gnn-no-bounds, bounds_input: false}
          - {kind: nc-gnn, name: nc-gnn-simulation, bounds_input: false, simulation_input: true}
          - {kind: nc-gnn, name: nc-gnn-both, simulation_input: true}
          - {kind: nc-gnn, name: nc-gnn-gat, operator: gat}
          - {kind: nc-gnn, name: nc-gnn-quantile, loss: quantile}
    bounds_comparison: {experiment: cross-validation, with_bounds: nc-gnn, without_bounds: nc-gnn-no-bounds}

  # The design of model hopcast and the worth of its inputs, inside the paper's 71 training networks.
  - name: hvnet-design
    dataset: {kind: hvnet}
    simulate: {duration_s: 1, buffer_packets: 1000}
    experiments:
      - name: training-networks
        split:
          folds: 4
          leave_out:
            $ref: hvnet.yaml#hvnet.paper-split.split.leave_out
            the paper's test networks: {$ref: hvnet.yaml#hvnet.paper-split.split.test_networks}
        models:
          - &hopcast {kind: hopcast, members: 3}
          - {<<: *hopcast, name: on-calibrated, simulation: calibrated-simulation}
          - {<<: *hopcast, name: message-passing, rounds: 1}
          - {<<: *hopcast, name: no-noise, input_noise: 0}
          - {<<: *hopcast, name: no-node-load, without_inputs: [node load]}
          - {<<: *hopcast, name: no-port-load, without_inputs: [port load]}
          - {<<: *hopcast, name: no-port-utilisation, without_inputs: [port utilisation]}
          - {<<: *hopcast, name: no-fan-out, without_inputs: [fan-out]}
          - {<<: *hopcast, name: no-flow-counts, without_inputs: [flow counts]}
          - {<<: *hopcast, name: no-flow, without_inputs: [flow]}
          - {<<: *hopcast, name: no-simulation, without_inputs: [simulation]}
          - {<<: *hopcast, name: no-bounds, without_inputs: [bounds]}

  # Sim2HW's search, over its own space.
  - name: hvnet-search
    dataset: {kind: hvnet}
    simulate: {engine: published}
    experiments:
      - name: paper-split
        split: *paper-split
        calibrate: false
        seeds: [0, 1, 2, 3, 4]
        models:
          - {kind: sim2hw, name: sim2hw-tuned, search: {trials: 100, startup_trials: 20, trials_per_round: 10}}
          - {kind: sim2hw}

  # The MHNet paper's experiment, on generated networks with the built-in simulator's labels.
  - name: traffic-models
    dataset:
      kind: bnnet
      parts:
        constant-bitrate: {source: generated, networks: 200, traffic: [constant-bitrate]}
        constant-bitrate-gbn: {source: generated, networks: 50, traffic: [constant-bitrate], topologies: [gbn]}
        on-off: {source: generated, networks: 200, traffic: [on-off]}
        on-off-gbn: {source: generated, networks: 50, traffic: [on-off], topologies: [gbn]}
        autocorrelated: {source: generated, networks: 200, traffic: [autocorrelated]}
        autocorrelated-gbn: {source: generated, networks: 50, traffic: [autocorrelated], topologies: [gbn]}
        modulated: {source: generated, networks: 200, traffic: [modulated]}
        modulated-gbn: {source: generated, networks: 50, traffic: [modulated], topologies: [gbn]}
        all-multiplexed: {source: generated, networks: 200, traffic: [all-multiplexed]}
        all-multiplexed-gbn: {source: generated, networks: 50, traffic: [all-multiplexed], topologies: [gbn]}
    interpretation: {flows: 100}
    experiments:
      - &traffic-model
        name: constant-bitrate
        split: {train_parts: [constant-bitrate], test_parts: [constant-bitrate-gbn]}
        targets: [mean_s, variance_s2, loss]
        seeds: [0, 1, 2]  # a claim about a paper needs three
        models:
          - &mhnet {kind: mhnet, epochs: 6, networks_per_epoch: 500, batch_size: 4, learning_rate: 0.01}
          - {<<: *mhnet, name: mhnet-u, balance_gradients: false}
          - {<<: *mhnet, kind: routenet-fermi}
          - {<<: *mhnet, kind: rnn}
          - {<<: *mhnet, kind: gat}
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

  # MHNet with the paper's whole budget of 200,000 networks.
  - name: mhnet-budget
    dataset:
      kind: bnnet
      parts:
        all-multiplexed: {source: generated, networks: 3000, shards: 6, traffic: [all-multiplexed], duration_s: 4000}
        all-multiplexed-gbn: {source: generated, networks: 200, traffic: [all-multiplexed], topologies: [gbn], duration_s: 20000}
    experiments:
      - name: all-multiplexed
        split: {train_parts: [all-multiplexed], test_parts: [all-multiplexed-gbn]}
        targets: [mean_s, variance_s2, loss]
        models:
          - {kind: mhnet, batch_size: 4}  # the defaults are the paper's 8 iterations, and 100 epochs of 2,000
