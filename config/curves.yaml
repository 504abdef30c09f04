# How many measured networks a model needs: learning curves on the split of Sim2HW's paper. Downloads 2 MB.
figures:
  learning_curve: {models: [hopcast, hopcast-pretrained, sim2hw, hop-count]}  # the tables have the others too

studies:
  - name: curves
    dataset: {kind: hvnet}
    simulate: {engine: published}
    other_simulations:
      short: {$ref: hvnet.yaml#hvnet.other_simulations.short}
    experiments:
      - name: paper-split
        split: {$ref: hvnet.yaml#hvnet.paper-split.split}
        training_networks: [8, all]
        seeds: [0, 1, 2, 3, 4]
        models:
          - {kind: sim2hw}
          - {kind: hopcast, simulation: short}
          # More noise on the inputs helps by itself. This model shows what the pretraining adds to that.
          - {kind: hopcast, name: hopcast-noisy, simulation: short, input_noise: 0.4}
          - {kind: hopcast, name: hopcast-pretrained, simulation: short, input_noise: 0.4, pretrain: {networks: 250}}
