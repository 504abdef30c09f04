# The examples of docs/studies.md. Downloads 2 MB.
studies:
  - name: linux
    dataset: {kind: testbed}
    simulate: &simulation {duration_s: 1, buffer_packets: 1000}
    experiments:
      - name: curve
        split: &split {test_share: 0.25}
        targets: &targets [mean_s, p50_s, p95_s]
        calibrate: false
        training_networks: [4, 16, all]
        seeds: [0, 1, 2]
        models: [hopcast]
      - name: sizes
        split: *split
        targets: *targets
        calibrate: false
        models:
          - {kind: sim2hw, sweep: {hidden_size: [16, 64], operator: [sage, gatv2]}}
      - name: holdout
        split: *split
        targets: *targets
        calibrate: false
        models: [hopcast]

  - name: hardware
    dataset: {kind: hvnet}
    simulate: *simulation
    experiments:
      - name: few-networks
        split: *split
        targets: *targets
        calibrate: false
        training_networks: [4]
        seeds: [0, 1, 2]
        models:
          - {kind: hopcast, name: from-scratch}
          - {kind: hopcast, name: fine-tuned, start_from: linux/holdout/hopcast}
      - {name: zero-shot, trained_in: linux/holdout, split: *split}
