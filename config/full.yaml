# MHNet at the paper's size: a 12 GB download, and a cluster.
studies:
  - name: mhnet-full
    dataset:
      kind: bnnet
      parts:  # each is tested on 2,000 GBN samples
        constant-bitrate: {source: v6-traffic-models, folder: constant_bitrate/train, shards: 200}
        constant-bitrate-gbn: {source: v6-traffic-models, folder: constant_bitrate/test, shards: 4, networks: 2000}
        on-off: {source: v6-traffic-models, folder: onoff/train, shards: 200}
        on-off-gbn: {source: v6-traffic-models, folder: onoff/test, shards: 4, networks: 2000}
        autocorrelated: {source: v6-traffic-models, folder: autocorrelated/train, shards: 200}
        autocorrelated-gbn: {source: v6-traffic-models, folder: autocorrelated/test, shards: 4, networks: 2000}
        modulated: {source: v6-traffic-models, folder: modulated/train, shards: 200}
        modulated-gbn: {source: v6-traffic-models, folder: modulated/test, shards: 4, networks: 2000}
        all-multiplexed: {source: v6-traffic-models, folder: all_multiplexed/train, shards: 200}
        all-multiplexed-gbn: {source: v6-traffic-models, folder: all_multiplexed/test, shards: 4, networks: 2000}
    experiments:
      - name: constant-bitrate
        split: {train_parts: [constant-bitrate], test_parts: [constant-bitrate-gbn]}
        targets: &targets [mean_s, variance_s2, loss]
        models: &models  # the default budget is the paper's: 100 epochs of 2,000 samples
          - {kind: mhnet}
          - {kind: mhnet, name: mhnet-exact, batch_size: 1, readout: relu, schedule: constant, learning_rate: 0.001, max_gradient_norm: null}
          - {kind: mhnet, name: mhnet-u, balance_gradients: false}
          - {kind: routenet-fermi}
          - {kind: rnn}
          - {kind: gat}
      - name: on-off
        split: {train_parts: [on-off], test_parts: [on-off-gbn]}
        targets: *targets
        models: *models
      - name: autocorrelated
        split: {train_parts: [autocorrelated], test_parts: [autocorrelated-gbn]}
        targets: *targets
        models: *models
      - name: modulated
        split: {train_parts: [modulated], test_parts: [modulated-gbn]}
        targets: *targets
        models: *models
      - name: all-multiplexed
        split: {train_parts: [all-multiplexed], test_parts: [all-multiplexed-gbn]}
        targets: *targets
        models: *models
