# Our own model, Sim2HW and the network-calculus GNN on HVNet's hardware measurements. Downloads 2 MB.
studies:
  - name: hvnet
    dataset: {kind: hvnet}
    simulate: {engine: published}
    other_simulations:
      # The true routes, links at their capacity, and packet rates from the gamma fits.
      builtin: {engine: builtin, duration_s: 60, buffer_packets: 1000, networks_per_job: 10}
      short: {engine: builtin, duration_s: 1, buffer_packets: 1000}
    experiments:
      - name: paper-split
        split:
          test_networks:
            [nw-0, nw-2, nw-4, nw-5, nw-11, nw-12, nw-13, nw-15, nw-21,
             nw-34, nw-49, nw-50, nw-61, nw-66, nw-68, nw-83, nw-87, nw-94]
          leave_out:
            outliers that Sim2HW's code drops: [nw-3, nw-16, nw-29, nw-41, nw-62, nw-64, nw-95, nw-99]
        seeds: [0, 1, 2, 3, 4]
        models:
          - {kind: sim2hw}
          - {kind: hopcast, simulation: short}
          - {kind: sim2hw, name: sim2hw-builtin, simulation: builtin}
          - {kind: scaled-simulation, name: scaled-builtin, simulation: builtin}
        published:
          - {name: Sim2HW paper, mape_percent: 27.2, mdape_percent: 19.8}
      - {name: probes-10, trained_in: paper-split, probes: 10}
      - name: cross-validation
        split: {folds: 10}
        models:
          - {kind: hopcast, simulation: short}
      - name: bounds
        split: {folds: 10}
        # The network-calculus paper has p90 and the maximum, which the published statistics lack.
        targets: [mean_s, min_s, p50_s, p95_s, p99_s, p99_999_s]
        calibrate: false  # cross-validation has the same folds
        seeds: [0, 1, 2]  # a claim about a paper needs three
        models:
          - {kind: nc-gnn, fitted_bounds: {statistic: p99_9_s}}  # fitted in each fold, so that they hold
          - {kind: nc-gnn, name: nc-gnn-no-bounds, bounds_input: false}
    exports:
      hvnet:
        experiment: cross-validation
        model: hopcast
        equipment: HVNet's virtual-machine routers
        credit: Measured by Wiedner, Helm, Gallenmüller and Carle (TUM); statistics published with Sim2HW
    bounds_comparison: {experiment: bounds, with_bounds: nc-gnn, without_bounds: nc-gnn-no-bounds}
