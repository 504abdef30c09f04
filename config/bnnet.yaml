# MHNet on real samples of BNNetSimulator. Downloads 25 MB.
studies:
  - name: bnnet
    dataset:
      kind: bnnet
      parts:
        train: {source: gnnet-2020, folder: train, shards: 2}  # NSFNET and GEANT2
        gbn: {source: gnnet-2020, folder: validation, shards: 2}
        large: {source: gnnet-2022, shards: 2}  # 50 and 75 nodes
        generated:
          source: generated
          networks: 500
          shards: 4
          topologies: [random]
          traffic: [poisson, all-multiplexed]
          varied: true
          duration_s: 10000
        small:  # few flows, and packets of one size, which no sample has
          source: generated
          networks: 100
          topologies: [small]
          traffic: [poisson, all-multiplexed]
          varied: true
          duration_s: 10000
    simulate: {duration_s: 800}  # the input of mhnet-plus
    other_simulations:
      longer: {duration_s: 2000}  # takes longer than all of mhnet-plus (benchmarks/mhnet_speed.py)
    experiments:
      - name: pretraining
        split: {train_parts: [generated, small], test_share: 0.05}
        models:
          - {kind: mhnet-plus, epochs: 20, networks_per_epoch: 1000, batch_size: 8}
      - name: unseen-topology
        split: {train_parts: [train], test_parts: [gbn]}
        models:
          - {kind: mhnet, epochs: 10, networks_per_epoch: 1000}
          - kind: mhnet
            name: mhnet-exact  # as the paper has it, on the same budget
            epochs: 10
            networks_per_epoch: 1000
            readout: relu
            schedule: constant
            learning_rate: 0.001
            max_gradient_norm: null
          - kind: mhnet-plus  # briefly, or it forgets what only the generated networks have
            start_from: pretraining/mhnet-plus
            epochs: 4
            networks_per_epoch: 250
            batch_size: 8
            learning_rate: 0.0004
          - {kind: simulation, simulation: longer}
      - name: larger-networks
        trained_in: unseen-topology
        split: {test_parts: [large]}
    exports:
      mhnet:
        experiment: unseen-topology
        model: mhnet-plus
        equipment: BNNetSimulator's simulated routers
        credit: Samples by the Barcelona Neural Networking Center (UPC), under Apache-2.0
