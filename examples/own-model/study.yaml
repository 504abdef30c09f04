# In this folder: hopcast run --configfile study.yaml
studies:
  - name: own-model
    dataset: {kind: testbed}
    simulate: {duration_s: 60}
    experiments:
      - name: holdout
        split: {test_share: 0.25}
        targets: [mean_s, p50_s, p90_s, p99_s]
        calibrate: false  # the default study has that baseline, which takes a minute
        seeds: [0, 1, 2]
        models:
          - {kind: plugin, name: gin, file: gin.py, settings: {hidden_size: 32}, schedule: one-cycle}
          - {kind: plugin, name: along-paths, file: along_paths.py, epochs: 40, schedule: one-cycle}
          - sim2hw
