# The three papers, claim by claim: results/papers/scorecard.html. Downloads HVNet and BNNet's samples.
# Give config/extended.yaml too, and its long runs join the scorecard. docs/papers.md explains it.
figures:
  # As in Sim2HW's Figures 7 and 8. The six variants would hide the model's own line.
  error_flow_rate: {models: [sim2hw]}
  error_link_utilisation: {models: [sim2hw]}

scorecard:
  # Only what the scorecard reads of these is made. The other configs find it in the same folders.
  studies:
    - $ref: hvnet.yaml#hvnet
    - $ref: extended.yaml#hvnet-variants
    - $ref: extended.yaml#traffic-models

    # The network-calculus paper's two negative results. Three folds keep them cheap.
    - name: nc-gnn-variants
      dataset: {kind: hvnet}
      simulate: {engine: published}
      experiments:
        - $ref: hvnet.yaml#hvnet.bounds
          name: three-folds
          split: {folds: 3}
          models:
            - &nc-gnn {$ref: hvnet.yaml#hvnet.bounds.nc-gnn}
            - {<<: *nc-gnn, name: nc-gnn-gat, operator: gat}
            - {<<: *nc-gnn, name: nc-gnn-quantile, loss: quantile}

    # MHNet against its baselines, on samples of BNNetSimulator itself.
    - name: mhnet-baselines
      dataset:
        kind: bnnet
        parts:
          train: {$ref: bnnet.yaml#bnnet.dataset.parts.train}
          gbn: {$ref: bnnet.yaml#bnnet.dataset.parts.gbn}
      interpretation: {flows: 30}
      experiments:
        - $ref: extended.yaml#traffic-models.all-multiplexed
          name: unseen-topology
          split: {$ref: bnnet.yaml#bnnet.unseen-topology.split}

  runs:
    sim2hw: hvnet-variants/paper-split/sim2hw
    no-simulation: hvnet-variants/paper-split/no-simulation
    min-max: hvnet-variants/paper-split/min-max
    z-score: hvnet-variants/paper-split/z-score
    weighted: hvnet-variants/paper-split/weighted
    gatv2: hvnet-variants/paper-split/gatv2
    ggnn: hvnet-variants/paper-split/ggnn

    nc-gnn: hvnet/bounds/nc-gnn
    no-bounds: hvnet/bounds/nc-gnn-no-bounds
    nc-sage: nc-gnn-variants/three-folds/nc-gnn
    nc-gat: nc-gnn-variants/three-folds/nc-gnn-gat
    nc-quantile: nc-gnn-variants/three-folds/nc-gnn-quantile

    mhnet: mhnet-baselines/unseen-topology/mhnet
    mhnet-u: mhnet-baselines/unseen-topology/mhnet-u
    routenet-fermi: mhnet-baselines/unseen-topology/routenet-fermi
    rnn: mhnet-baselines/unseen-topology/rnn
    gat: mhnet-baselines/unseen-topology/gat
    constant-bitrate: traffic-models/constant-bitrate/mhnet
    on-off: traffic-models/on-off/mhnet
    autocorrelated: traffic-models/autocorrelated/mhnet
    modulated: traffic-models/modulated/mhnet
    all-multiplexed: traffic-models/all-multiplexed/mhnet

  long_runs:
    config/extended.yaml:
      tuned: hvnet-search/paper-split/sim2hw-tuned
      whole-budget: mhnet-budget/all-multiplexed/mhnet
    config/tools.yaml:
      all-analyses: hvnet-tools/holdout/nc-gnn
