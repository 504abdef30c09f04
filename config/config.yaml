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
