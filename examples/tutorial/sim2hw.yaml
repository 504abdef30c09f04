# Sim2HW on the split of its paper. config/hvnet.yaml has the same with five seeds, and more models.
studies:
  - name: tutorial
    dataset: {kind: hvnet}
    simulate: {engine: published}
    experiments:
      - name: paper-split
        split:
          test_networks:
            [nw-0, nw-2, nw-4, nw-5, nw-11, nw-12, nw-13, nw-15, nw-21,
             nw-34, nw-49, nw-50, nw-61, nw-66, nw-68, nw-83, nw-87, nw-94]
          leave_out:
            outliers that Sim2HW's code drops: [nw-3, nw-16, nw-29, nw-41, nw-62, nw-64, nw-95, nw-99]
        seeds: [0, 1, 2]
        calibrate: false
        models:
          - sim2hw
          # - {kind: plugin, name: gin, file: examples/own-model/gin.py, epochs: 30, schedule: one-cycle}
        published:
          - {name: Sim2HW paper, mape_percent: 27.2, mdape_percent: 19.8}
