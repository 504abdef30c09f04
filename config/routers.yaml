# The calibrated simulator on real Huawei routers under congestion. Downloads 1 MB.
studies:
  - name: routers
    dataset: {kind: gnnet-2023}
    # The plain simulation beside it needs some buffer, since links are overloaded.
    simulate: {start_s: 5, duration_s: 5, buffer_packets: 1000}
    experiments:
      - name: cross-validation
        split: {folds: 5}
        targets: [mean_s, p50_s, p90_s, loss]
        models:
          - {kind: calibrated-simulation}
          - {kind: simulation}
          # A learnt correction of the calibrated simulation. It predicts no loss.
          - {kind: hopcast, name: corrected-simulation, simulation: calibrated-simulation, correction: scale, input_noise: 0.4}
