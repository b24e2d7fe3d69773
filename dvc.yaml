# Each stage lists exactly the code that it imports; tests/test_pipeline_graph.py checks that.
stages:
  # The two samples are the only outputs under data/. DVC deletes an output before it reruns the
  # stage, also through a link, so no user's folder may ever be one.
  sample:
    cmd: python -m stages.sample
    deps:
    - stages/sample.py
    - stages/common.py
    - alsonet/common
    - alsonet/sample
    params:
    - dataset.sample.generate
    outs:
    - data/sample

  # Splits params.yaml into a file for each stage and model, so that a change reruns only what uses it.
  configure:
    foreach: ${datasets}
    do:
      cmd: python -m stages.configure ${item}
      deps:
      - stages/configure.py
      - stages/common.py
      - stages/settings_files.py
      - alsonet/common
      - alsonet/datasets/settings.py
      - alsonet/decoding/settings.py
      - alsonet/experiments/params.py
      - alsonet/experiments/table_plan.py
      - alsonet/extraction/settings.py
      - alsonet/model/settings.py
      - alsonet/sample/settings.py
      - alsonet/store/streams.py
      - alsonet/text/settings.py
      - alsonet/training/settings.py
      params:
      - seed
      - teacher_seed
      - lambda1
      - lambda2
      - lambda3
      - defaults
      - dataset
      - variants
      - tables
      outs:
      - work/${item}/settings

  extract:
    foreach: ${datasets}
    do:
      cmd: python -m stages.extract ${item}
      deps:
      - data/${item}
      - work/${item}/settings/columns.json
      - work/${item}/settings/extract.json
      - stages/extract.py
      - stages/common.py
      - alsonet/common
      - alsonet/datasets
      - alsonet/extraction
      - alsonet/store/features.py
      - alsonet/store/inventory.py
      - alsonet/store/streams.py
      - alsonet/video
      outs:
      - work/${item}/features.h5
      - work/${item}/inventory.json
      - metrics/${item}/backbones.json:
          cache: false

  corpus:
    foreach: ${datasets}
    do:
      cmd: python -m stages.corpus ${item}
      deps:
      - data/${item}
      - work/${item}/settings/columns.json
      - work/${item}/settings/corpus.json
      - work/${item}/inventory.json
      - stages/corpus.py
      - stages/common.py
      - alsonet/common
      - alsonet/datasets
      - alsonet/store/corpus.py
      - alsonet/store/inventory.py
      - alsonet/store/vocabulary.py
      - alsonet/text
      outs:
      - work/${item}/corpus.json

  teacher:
    foreach: ${datasets}
    do:
      cmd: python -m stages.train ${item} ar
      deps:
      - work/${item}/settings/models/ar.json
      - work/${item}/settings/decode.json
      - work/${item}/corpus.json
      - work/${item}/features.h5
      - stages/train.py
      - stages/common.py
      - stages/training.py
      - alsonet/common
      - alsonet/consensus
      - alsonet/decoding
      - alsonet/evaluation/cider.py
      - alsonet/experiments/fitting.py
      - alsonet/model
      - alsonet/model_folder.py
      - alsonet/store/corpus.py
      - alsonet/store/features.py
      - alsonet/store/streams.py
      - alsonet/store/vocabulary.py
      - alsonet/text/tokens.py
      - alsonet/training
      params:
      - runtime
      outs:
      - models/${item}/ar
      plots:
      - plots/${item}/curves/ar.csv:
          cache: false
          template: plots/templates/curves.json
          title: ${item}, training of ar

  train:
    matrix:
      dataset: ${datasets}
      variant: ${variants}
    cmd: python -m stages.train ${item.dataset} ${item.variant}
    deps:
    - work/${item.dataset}/settings/models/${item.variant}.json
    - work/${item.dataset}/settings/decode.json
    - work/${item.dataset}/corpus.json
    - work/${item.dataset}/features.h5
    - models/${item.dataset}/ar
    - stages/train.py
    - stages/common.py
    - stages/training.py
    - alsonet/common
    - alsonet/consensus
    - alsonet/decoding
    - alsonet/evaluation/cider.py
    - alsonet/experiments/fitting.py
    - alsonet/model
    - alsonet/model_folder.py
    - alsonet/store/corpus.py
    - alsonet/store/features.py
    - alsonet/store/streams.py
    - alsonet/store/vocabulary.py
    - alsonet/text/tokens.py
    - alsonet/training
    params:
    - runtime
    outs:
    - models/${item.dataset}/${item.variant}
    plots:
    - plots/${item.dataset}/curves/${item.variant}.csv:
        cache: false
        template: plots/templates/curves.json
        title: ${item.dataset}, training of ${item.variant}

  # The current lambda2 joins the grid, and collapses into a point that it equals.
  sweep:
    matrix:
      dataset: ${datasets}
      lambda2: [0.2, 0.4, 0.6, 0.8, 1.0, "${lambda2}"]
    cmd: python -m stages.train ${item.dataset} lambda2-${item.lambda2}
    deps:
    - work/${item.dataset}/settings/models/lambda2-${item.lambda2}.json
    - work/${item.dataset}/settings/decode.json
    - work/${item.dataset}/corpus.json
    - work/${item.dataset}/features.h5
    - models/${item.dataset}/ar
    - stages/train.py
    - stages/common.py
    - stages/training.py
    - alsonet/common
    - alsonet/consensus
    - alsonet/decoding
    - alsonet/evaluation/cider.py
    - alsonet/experiments/fitting.py
    - alsonet/model
    - alsonet/model_folder.py
    - alsonet/store/corpus.py
    - alsonet/store/features.py
    - alsonet/store/streams.py
    - alsonet/store/vocabulary.py
    - alsonet/text/tokens.py
    - alsonet/training
    params:
    - runtime
    outs:
    - models/${item.dataset}/lambda2-${item.lambda2}
    plots:
    - plots/${item.dataset}/curves/lambda2-${item.lambda2}.csv:
        cache: false
        template: plots/templates/curves.json
        title: ${item.dataset}, training of lambda2-${item.lambda2}

  alsonet:
    foreach: ${datasets}
    do:
      cmd: python -m stages.publish ${item} lambda2-${lambda2}
      deps:
      - models/${item}/lambda2-${lambda2}
      - plots/${item}/curves/lambda2-${lambda2}.csv
      - stages/publish.py
      - stages/common.py
      - alsonet/common/errors.py
      - alsonet/common/files.py
      - alsonet/common/threads.py
      outs:
      - models/${item}/alsonet
      plots:
      - plots/${item}/curves/alsonet.csv:
          cache: false
          template: plots/templates/curves.json
          title: ${item}, training of alsonet

  plus:
    foreach: ${datasets}
    do:
      cmd: python -m stages.plus ${item}
      deps:
      - models/${item}/alsonet
      - work/${item}/corpus.json
      - work/${item}/features.h5
      - stages/plus.py
      - stages/common.py
      - alsonet/common
      - alsonet/consensus
      - alsonet/decoding
      - alsonet/model/decoder.py
      - alsonet/model/dropout.py
      - alsonet/model/encoder.py
      - alsonet/model/linear.py
      - alsonet/model/network.py
      - alsonet/model/packing.py
      - alsonet/model/predictors.py
      - alsonet/model/settings.py
      - alsonet/model/weights.py
      - alsonet/model_folder.py
      - alsonet/store/corpus.py
      - alsonet/store/features.py
      - alsonet/store/streams.py
      - alsonet/store/vocabulary.py
      outs:
      - models/${item}/alsonet-plus

  # A table lists the models of its rows, and the `rows/` files that no earlier table writes.
  comparison:
    foreach: ${datasets}
    do:
      cmd: python -m stages.table ${item} comparison
      deps:
      - models/${item}/ar
      - models/${item}/nacf
      - models/${item}/alsonet
      - models/${item}/alsonet-plus
      - work/${item}/settings/tables/comparison.json
      - work/${item}/corpus.json
      - work/${item}/features.h5
      - stages/table.py
      - stages/common.py
      - alsonet/common
      - alsonet/consensus
      - alsonet/decoding
      - alsonet/evaluation
      - alsonet/experiments/rows.py
      - alsonet/experiments/table_plan.py
      - alsonet/model
      - alsonet/model_folder.py
      - alsonet/store/corpus.py
      - alsonet/store/features.py
      - alsonet/store/streams.py
      - alsonet/store/vocabulary.py
      outs:
      - work/${item}/captions/comparison
      - metrics/${item}/comparison.json:
          cache: false
      metrics:
      - metrics/${item}/rows/ar.json:
          cache: false
      - metrics/${item}/rows/nacf.json:
          cache: false
      - metrics/${item}/rows/alsonet.json:
          cache: false
      - metrics/${item}/rows/alsonet-l2r-npd.json:
          cache: false
      - metrics/${item}/rows/alsonet-plus.json:
          cache: false
      plots:
      - plots/${item}/comparison.csv:
          cache: false
          template: plots/templates/table.json
          title: ${item}, comparison

  ablation:
    foreach: ${datasets}
    do:
      cmd: python -m stages.table ${item} ablation
      deps:
      - models/${item}/nacf
      - models/${item}/intra
      - models/${item}/inter
      - models/${item}/intra-inter
      - models/${item}/alsonet
      - work/${item}/settings/tables/ablation.json
      - work/${item}/corpus.json
      - work/${item}/features.h5
      - stages/table.py
      - stages/common.py
      - alsonet/common
      - alsonet/consensus
      - alsonet/decoding
      - alsonet/evaluation
      - alsonet/experiments/rows.py
      - alsonet/experiments/table_plan.py
      - alsonet/model
      - alsonet/model_folder.py
      - alsonet/store/corpus.py
      - alsonet/store/features.py
      - alsonet/store/streams.py
      - alsonet/store/vocabulary.py
      outs:
      - work/${item}/captions/ablation
      - metrics/${item}/ablation.json:
          cache: false
      metrics:
      - metrics/${item}/rows/intra.json:
          cache: false
      - metrics/${item}/rows/inter.json:
          cache: false
      - metrics/${item}/rows/intra-inter.json:
          cache: false
      plots:
      - plots/${item}/ablation.csv:
          cache: false
          template: plots/templates/table.json
          title: ${item}, ablation

  action_predictor:
    foreach: ${datasets}
    do:
      cmd: python -m stages.table ${item} action_predictor
      deps:
      - models/${item}/intra-inter
      - models/${item}/appearance
      - models/${item}/motion
      - models/${item}/alsonet
      - models/${item}/printed
      - work/${item}/settings/tables/action_predictor.json
      - work/${item}/corpus.json
      - work/${item}/features.h5
      - stages/table.py
      - stages/common.py
      - alsonet/common
      - alsonet/consensus
      - alsonet/decoding
      - alsonet/evaluation
      - alsonet/experiments/rows.py
      - alsonet/experiments/table_plan.py
      - alsonet/model
      - alsonet/model_folder.py
      - alsonet/store/corpus.py
      - alsonet/store/features.py
      - alsonet/store/streams.py
      - alsonet/store/vocabulary.py
      outs:
      - work/${item}/captions/action_predictor
      - metrics/${item}/action_predictor.json:
          cache: false
      metrics:
      - metrics/${item}/rows/none.json:
          cache: false
      - metrics/${item}/rows/appearance.json:
          cache: false
      - metrics/${item}/rows/motion.json:
          cache: false
      - metrics/${item}/rows/both.json:
          cache: false
      - metrics/${item}/rows/printed.json:
          cache: false
      plots:
      - plots/${item}/action_predictor.csv:
          cache: false
          template: plots/templates/table.json
          title: ${item}, action_predictor

  decoding:
    foreach: ${datasets}
    do:
      cmd: python -m stages.table ${item} decoding
      deps:
      - models/${item}/alsonet
      - work/${item}/settings/tables/decoding.json
      - work/${item}/corpus.json
      - work/${item}/features.h5
      - stages/table.py
      - stages/common.py
      - alsonet/common
      - alsonet/consensus
      - alsonet/decoding
      - alsonet/evaluation
      - alsonet/experiments/rows.py
      - alsonet/experiments/table_plan.py
      - alsonet/model
      - alsonet/model_folder.py
      - alsonet/store/corpus.py
      - alsonet/store/features.py
      - alsonet/store/streams.py
      - alsonet/store/vocabulary.py
      outs:
      - work/${item}/captions/decoding
      - metrics/${item}/decoding.json:
          cache: false
      metrics:
      - metrics/${item}/rows/mp.json:
          cache: false
      - metrics/${item}/rows/ef.json:
          cache: false
      - metrics/${item}/rows/l2r.json:
          cache: false
      - metrics/${item}/rows/mp-npd.json:
          cache: false
      - metrics/${item}/rows/ef-npd.json:
          cache: false
      - metrics/${item}/rows/l2r-npd.json:
          cache: false
      - metrics/${item}/rows/npd.json:
          cache: false
      plots:
      - plots/${item}/decoding.csv:
          cache: false
          template: plots/templates/table.json
          title: ${item}, decoding

  lambda2:
    foreach: ${datasets}
    do:
      cmd: python -m stages.table ${item} lambda2
      deps:
      - models/${item}/lambda2-0.2
      - models/${item}/lambda2-0.4
      - models/${item}/lambda2-0.6
      - models/${item}/lambda2-0.8
      - models/${item}/lambda2-1.0
      - work/${item}/settings/tables/lambda2.json
      - work/${item}/corpus.json
      - work/${item}/features.h5
      - stages/table.py
      - stages/common.py
      - alsonet/common
      - alsonet/consensus
      - alsonet/decoding
      - alsonet/evaluation
      - alsonet/experiments/rows.py
      - alsonet/experiments/table_plan.py
      - alsonet/model
      - alsonet/model_folder.py
      - alsonet/store/corpus.py
      - alsonet/store/features.py
      - alsonet/store/streams.py
      - alsonet/store/vocabulary.py
      outs:
      - work/${item}/captions/lambda2
      - metrics/${item}/lambda2.json:
          cache: false
      metrics:
      - metrics/${item}/rows/0.2.json:
          cache: false
      - metrics/${item}/rows/0.4.json:
          cache: false
      - metrics/${item}/rows/0.6.json:
          cache: false
      - metrics/${item}/rows/0.8.json:
          cache: false
      - metrics/${item}/rows/1.0.json:
          cache: false
      plots:
      - plots/${item}/lambda2.csv:
          cache: false
          template: plots/templates/sweep.json
          title: ${item}, lambda2

  consensus:
    foreach: ${datasets}
    do:
      cmd: python -m stages.table ${item} consensus
      deps:
      - models/${item}/alsonet
      - models/${item}/alsonet-plus
      - work/${item}/settings/tables/consensus.json
      - work/${item}/corpus.json
      - work/${item}/features.h5
      - stages/table.py
      - stages/common.py
      - alsonet/common
      - alsonet/consensus
      - alsonet/decoding
      - alsonet/evaluation
      - alsonet/experiments/rows.py
      - alsonet/experiments/table_plan.py
      - alsonet/model
      - alsonet/model_folder.py
      - alsonet/store/corpus.py
      - alsonet/store/features.py
      - alsonet/store/streams.py
      - alsonet/store/vocabulary.py
      outs:
      - work/${item}/captions/consensus
      - metrics/${item}/consensus.json:
          cache: false
      metrics:
      - metrics/${item}/rows/no-swaps.json:
          cache: false
      plots:
      - plots/${item}/consensus.csv:
          cache: false
          template: plots/templates/table.json
          title: ${item}, consensus

  latency:
    foreach: ${datasets}
    do:
      cmd: python -m stages.latency ${item}
      deps:
      - models/${item}/ar
      - models/${item}/nacf
      - models/${item}/alsonet
      - models/${item}/alsonet-plus
      - work/${item}/settings/tables/latency.json
      - work/${item}/corpus.json
      - work/${item}/features.h5
      - stages/latency.py
      - stages/common.py
      - alsonet/common
      - alsonet/consensus
      - alsonet/decoding
      - alsonet/diagnostics/timing.py
      - alsonet/experiments/latency.py
      - alsonet/experiments/table_plan.py
      - alsonet/model
      - alsonet/model_folder.py
      - alsonet/store/corpus.py
      - alsonet/store/features.py
      - alsonet/store/streams.py
      - alsonet/store/vocabulary.py
      outs:
      - metrics/${item}/latency.json:
          cache: false
      plots:
      - plots/${item}/latency.csv:
          cache: false
          template: plots/templates/latency.json
          title: ${item}, latency

  examples:
    foreach: ${datasets}
    do:
      cmd: python -m stages.examples ${item}
      deps:
      - models/${item}/nacf
      - models/${item}/intra-inter
      - models/${item}/alsonet
      - data/${item}
      - work/${item}/settings/columns.json
      - work/${item}/inventory.json
      - work/${item}/corpus.json
      - work/${item}/features.h5
      - stages/examples.py
      - stages/common.py
      - alsonet/attention.py
      - alsonet/common
      - alsonet/consensus
      - alsonet/decoding
      - alsonet/experiments/examples.py
      - alsonet/model
      - alsonet/model_folder.py
      - alsonet/store
      - alsonet/video/files.py
      - alsonet/video/frames.py
      - alsonet/video/seeking.py
      outs:
      - work/${item}/examples

  report:
    foreach: ${datasets}
    do:
      cmd: python -m stages.report ${item}
      deps:
      - metrics/${item}/comparison.json
      - metrics/${item}/ablation.json
      - metrics/${item}/action_predictor.json
      - metrics/${item}/decoding.json
      - metrics/${item}/lambda2.json
      - metrics/${item}/consensus.json
      - metrics/${item}/latency.json
      - plots/${item}/curves/ar.csv
      - plots/${item}/curves/nacf.csv
      - plots/${item}/curves/alsonet.csv
      - work/${item}/settings/tables
      - work/${item}/examples
      - stages/report.py
      - stages/common.py
      - alsonet/common
      - alsonet/decoding/settings.py
      - alsonet/experiments/table_plan.py
      - alsonet/report
      - alsonet/store/examples.py
      outs:
      - reports/${item}
      plots:
      - plots/${item}/figure5.png:
          cache: false
      - plots/${item}/figure6.png:
          cache: false
      - plots/${item}/figure7.png:
          cache: false
      - plots/${item}/figure8.png:
          cache: false
      - plots/${item}/figure9.png:
          cache: false
      - plots/${item}/training.png:
          cache: false

  # Table 4, over `paragraph_datasets`.
  paragraph_sample:
    cmd: python -m stages.paragraph_sample
    deps:
    - stages/paragraph_sample.py
    - stages/common.py
    - alsonet/common
    - alsonet/extraction/settings.py
    - alsonet/paragraph/sample.py
    - alsonet/paragraph/settings.py
    - alsonet/sample
    - alsonet/store/streams.py
    params:
    - dataset.sample-paragraphs.generate
    outs:
    - data/sample-paragraphs

  paragraph_configure:
    foreach: ${paragraph_datasets}
    do:
      cmd: python -m stages.paragraph_configure ${item}
      deps:
      - stages/paragraph_configure.py
      - stages/common.py
      - stages/settings_files.py
      - alsonet/common
      - alsonet/datasets/settings.py
      - alsonet/decoding/settings.py
      - alsonet/experiments/params.py
      - alsonet/experiments/table_plan.py
      - alsonet/extraction/settings.py
      - alsonet/model/settings.py
      - alsonet/paragraph/params.py
      - alsonet/paragraph/settings.py
      - alsonet/sample/settings.py
      - alsonet/store/streams.py
      - alsonet/text/settings.py
      - alsonet/training/settings.py
      params:
      - seed
      - lambda3
      - paragraph_defaults
      - dataset
      outs:
      - work/${item}/settings

  paragraph_extract:
    foreach: ${paragraph_datasets}
    do:
      cmd: python -m stages.paragraph_extract ${item}
      deps:
      - data/${item}
      - work/${item}/settings/extract.json
      - work/${item}/settings/corpus.json
      - stages/paragraph_extract.py
      - stages/common.py
      - alsonet/common
      - alsonet/datasets
      - alsonet/extraction
      - alsonet/paragraph/corpus.py
      - alsonet/paragraph/image_text.py
      - alsonet/paragraph/people.py
      - alsonet/paragraph/published.py
      - alsonet/paragraph/records.py
      - alsonet/paragraph/settings.py
      - alsonet/paragraph/streams.py
      - alsonet/store/corpus.py
      - alsonet/store/features.py
      - alsonet/store/inventory.py
      - alsonet/store/streams.py
      - alsonet/store/vocabulary.py
      - alsonet/text
      - alsonet/video
      outs:
      - work/${item}/corpus.json
      - work/${item}/features.h5
      - work/${item}/word_vectors.h5
      - work/${item}/inventory.json
      - metrics/${item}/backbones.json:
          cache: false

  paragraph_train:
    matrix:
      dataset: ${paragraph_datasets}
      row: [vltint, vltint-ap]
    cmd: python -m stages.paragraph_train ${item.dataset} ${item.row}
    deps:
    - work/${item.dataset}/settings/models/${item.row}.json
    - work/${item.dataset}/corpus.json
    - work/${item.dataset}/features.h5
    - work/${item.dataset}/word_vectors.h5
    - stages/paragraph_train.py
    - stages/common.py
    - stages/training.py
    - alsonet/common
    - alsonet/evaluation/cider.py
    - alsonet/extraction/settings.py
    - alsonet/model/cpu.py
    - alsonet/model/dropout.py
    - alsonet/model/packing.py
    - alsonet/model/predictors.py
    - alsonet/model/settings.py
    - alsonet/model/weights.py
    - alsonet/paragraph/batches.py
    - alsonet/paragraph/blocks.py
    - alsonet/paragraph/fitting.py
    - alsonet/paragraph/model.py
    - alsonet/paragraph/network.py
    - alsonet/paragraph/objective.py
    - alsonet/paragraph/records.py
    - alsonet/paragraph/settings.py
    - alsonet/paragraph/text.py
    - alsonet/paragraph/trainer.py
    - alsonet/store/features.py
    - alsonet/store/streams.py
    - alsonet/store/vocabulary.py
    - alsonet/training/distributed.py
    - alsonet/training/launch.py
    - alsonet/training/loop.py
    - alsonet/training/losses.py
    - alsonet/training/settings.py
    - alsonet/training/stepper.py
    params:
    - runtime
    outs:
    - models/${item.dataset}/${item.row}
    plots:
    - plots/${item.dataset}/curves/${item.row}.csv:
        cache: false
        template: plots/templates/curves.json
        title: ${item.dataset}, training of ${item.row}

  paragraph:
    foreach: ${paragraph_datasets}
    do:
      cmd: python -m stages.paragraph_table ${item}
      deps:
      - models/${item}/vltint
      - models/${item}/vltint-ap
      - work/${item}/corpus.json
      - work/${item}/features.h5
      - stages/paragraph_table.py
      - stages/common.py
      - alsonet/common
      - alsonet/evaluation/cider.py
      - alsonet/evaluation/intervals.py
      - alsonet/evaluation/java.py
      - alsonet/evaluation/scores.py
      - alsonet/extraction/settings.py
      - alsonet/model/cpu.py
      - alsonet/model/dropout.py
      - alsonet/model/packing.py
      - alsonet/model/predictors.py
      - alsonet/model/weights.py
      - alsonet/paragraph/batches.py
      - alsonet/paragraph/blocks.py
      - alsonet/paragraph/model.py
      - alsonet/paragraph/network.py
      - alsonet/paragraph/records.py
      - alsonet/paragraph/scoring.py
      - alsonet/paragraph/settings.py
      - alsonet/paragraph/text.py
      - alsonet/store/features.py
      - alsonet/store/streams.py
      - alsonet/store/vocabulary.py
      outs:
      - work/${item}/captions/paragraph
      - metrics/${item}/paragraph.json:
          cache: false
      metrics:
      - metrics/${item}/rows/vltint.json:
          cache: false
      - metrics/${item}/rows/vltint-ap.json:
          cache: false
      plots:
      - plots/${item}/paragraph.csv:
          cache: false
          template: plots/templates/table.json
          title: ${item}, paragraph

  paragraph_report:
    foreach: ${paragraph_datasets}
    do:
      cmd: python -m stages.paragraph_report ${item}
      deps:
      - metrics/${item}/paragraph.json
      - metrics/${item}/backbones.json
      - plots/${item}/curves/vltint.csv
      - plots/${item}/curves/vltint-ap.csv
      - work/${item}/captions/paragraph
      - work/${item}/corpus.json
      - work/${item}/inventory.json
      - stages/paragraph_report.py
      - stages/common.py
      - alsonet/common
      - alsonet/decoding/settings.py
      - alsonet/experiments/table_plan.py
      - alsonet/extraction/settings.py
      - alsonet/paragraph/records.py
      - alsonet/paragraph/settings.py
      - alsonet/report/result_figures.py
      - alsonet/report/style.py
      - alsonet/report/tables.py
      - alsonet/report/writers.py
      - alsonet/store/examples.py
      - alsonet/store/inventory.py
      - alsonet/store/streams.py
      - alsonet/store/vocabulary.py
      - alsonet/video/files.py
      - alsonet/video/frames.py
      - alsonet/video/seeking.py
      outs:
      - reports/${item}
      plots:
      - plots/${item}/training.png:
          cache: false
