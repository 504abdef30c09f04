# The whole chain with the outside programs, on 20 HVNet networks for 1 simulated second.
# Needs OMNeT++ and INET (docs/simulation.md), and a JDK and DiscoDNC (docs/bounds.md).
studies:
  - name: hvnet-tools
    dataset:
      kind: hvnet
      networks:
        [nw-0, nw-1, nw-2, nw-3, nw-4, nw-5, nw-6, nw-7, nw-8, nw-9,
         nw-10, nw-11, nw-12, nw-13, nw-14, nw-15, nw-16, nw-17, nw-18, nw-19]
    simulate: {engine: omnet, duration_s: 1, buffer_packets: 1000}
    bound: {engine: dnc, ulp_time_limit_s: 20, networks_per_job: 10}
    experiments:
      - name: holdout
        split: {test_share: 0.25}
        seeds: [0, 1, 2]
        models:
          - {kind: sim2hw}
          - {kind: sim2hw, name: sim2hw-tuned, search: {trials: 8, startup_trials: 4, trials_per_round: 2}}
          - {kind: hopcast}
          - {kind: nc-gnn}
          - {kind: nc-gnn, name: nc-gnn-no-bounds, bounds_input: false}
    bounds_comparison: {experiment: holdout, with_bounds: nc-gnn, without_bounds: nc-gnn-no-bounds}
