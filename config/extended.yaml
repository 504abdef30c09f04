# The variants and ablations of Sim2HW and of the network-calculus GNN. Downloads 2 MB.
studies:
  - name: hvnet-variants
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
        published:
          - {name: Sim2HW paper, mape_percent: 27.2, mdape_percent: 19.8}
      - name: cross-validation
        split: {folds: 10}
        # The paper has p90 and the maximum, which the published statistics lack.
        targets: [mean_s, min_s, p50_s, p95_s, p99_s, p99_999_s]
        models:
          - {kind: nc-gnn}
          - {kind: nc-gnn, name: nc-gnn-no-bounds, bounds_input: false}
          - {kind: nc-gnn, name: nc-gnn-simulation, bounds_input: false, simulation_input: true}
          - {kind: nc-gnn, name: nc-gnn-both, simulation_input: true}
          - {kind: nc-gnn, name: nc-gnn-gat, operator: gat}
          - {kind: nc-gnn, name: nc-gnn-quantile, loss: quantile}
    bounds_comparison: {experiment: cross-validation, with_bounds: nc-gnn, without_bounds: nc-gnn-no-bounds}
