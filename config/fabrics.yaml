# A plugin learns the completion times and slowdowns of transfers in generated fabrics. Downloads nothing.
# Run it in a checkout, which has the plugin.
studies:
  - name: fabrics
    dataset:
      kind: fabrics
      parts:
        small: {networks: 160, shards: 4, transfers_per_flow: 10000}  # 4 to 48 hosts
        large:  # 64 to 128 hosts
          networks: 16
          shards: 2
          transfers_per_flow: 10000
          topologies: [leaf-spine]
          leaves: [8, 16]
          spines: 4
          hosts_per_leaf: 8
    simulate: {duration_s: 0.005}  # the baseline `simulation`, and an input of over-links
    experiments:
      - name: holdout
        split: {train_parts: [small], test_share: 0.25}
        seeds: [0, 1, 2]
        models:
          - kind: plugin
            name: over-links
            file: examples/own-model/over_links.py
            epochs: 60
            batch_size: 8
            schedule: one-cycle
            sweep: {simulation_input: [true, false]}
      - name: larger-fabrics
        trained_in: holdout
        split: {test_parts: [large]}
