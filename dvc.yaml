# The paper's tables and figures. Our own models are in ours/dvc.yaml, and run only when asked.
#
#   videos ───> extract ──┐   ┌─> teacher ───────┐
#                         ├───┤                  v
#   captions ─> corpus ───┘   └─> train ───> assemble ─> table ─> report ─> scores
#
# The file runs from the results back to the data, because `dvc plots show` follows its order.
# Instead of params.yaml and the source, a stage reads the small files that `configure` makes of them
# for it. tests/pipeline/test_graph.py checks that it reads and writes what its step in
# alsonet/build/steps.py does.

vars:
- extra_tables: {}  # for a params.yaml that has none

# Every table adds its rows to this one file, since `dvc metrics diff` takes files in any order.
metrics: [metrics/scores.json]
params: [params.yaml]

stages:
  # ─── Tables ───
  # Each names its models, so that it trains no others.
  lambda2:
    foreach: ${datasets}
    do: &table
      vars: [{table: lambda2, chart: sweep, title: Fig. 5}]
      cmd: python -m stages.table ${item} ${table}
      deps: ["models/${item}/lambda2-0.2", "models/${item}/lambda2-0.4", "models/${item}/lambda2-0.6", "models/${item}/lambda2-0.8", "models/${item}/lambda2-1.0",
        &plan "work/${item}/settings/tables/${table}.json", &corpus "work/${item}/corpus.json", &features "work/${item}/features.h5",
        &table_code "work/${item}/settings/code/table.json"]
      outs:
      - &captions work/${item}/captions/${table}
      - &scores {"metrics/${item}/${table}.json": &in_git {cache: false}}
      plots:
      - plots/${item}/${table}.csv: {cache: false, template: "plots/templates/${chart}.json", title: "${title} on ${item}: ${table}"}

  latency:
    foreach: ${datasets}
    do:
      <<: *table
      vars: [{table: latency, chart: latency, title: Fig. 6}]
      cmd: python -m stages.latency ${item} ${table}
      deps: ["models/${item}/ar", "models/${item}/nacf", "models/${item}/alsonet", *plan, *corpus, *features,
        "work/${item}/settings/code/latency.json"]
      outs: ["work/${item}/timed_on/${table}.json", *scores]

  comparison:
    foreach: ${datasets}
    do:
      <<: *table
      vars: [{table: comparison, chart: table, title: Table 1}]
      deps: ["models/${item}/ar", "models/${item}/nacf", "models/${item}/alsonet", *plan, *corpus, *features, *table_code]
      outs: [*captions, *scores, "metrics/${item}/alsonet-clips.txt": *in_git]

  ablation:
    foreach: ${datasets}
    do:
      <<: *table
      vars: [{table: ablation, chart: table, title: Table 3}]
      deps: ["models/${item}/nacf", "models/${item}/intra", "models/${item}/inter", "models/${item}/intra-inter", "models/${item}/alsonet", *plan, *corpus, *features, *table_code]

  paragraph:
    foreach: ${paragraph_datasets}
    do:
      <<: *table
      vars: [{table: paragraph, chart: table, title: Table 4}]
      cmd: python -m stages.paragraph ${item}
      deps: ["models/${item}/vltint", "models/${item}/vltint-ap", "models/${item}/vltint-no-memory", *plan, *corpus, *features,
        "work/${item}/settings/code/paragraph.json"]

  action_predictor:
    foreach: ${datasets}
    do:
      <<: *table
      vars: [{table: action_predictor, chart: table, title: Table 5}]
      deps: ["models/${item}/intra-inter", "models/${item}/appearance", "models/${item}/motion", "models/${item}/alsonet", "models/${item}/printed", *plan, *corpus, *features, *table_code]

  decoding:
    foreach: ${datasets}
    do:
      <<: *table
      vars: [{table: decoding, chart: table, title: Table 6}]
      deps: ["models/${item}/alsonet", *plan, *corpus, *features, *table_code]

  # Yours, from params.yaml. DVC cannot take inputs from a list, so these wait for all of the
  # paper's models: each one's curves are written with its folder.
  extra_table:
    matrix: {dataset: "${datasets}", table: "${extra_tables}"}
    cmd: python -m stages.table ${item.dataset} ${item.table}
    deps: ["plots/${item.dataset}/curves", "work/${item.dataset}/weights", &decode "work/${item.dataset}/settings/decode.json", "work/${item.dataset}/settings/tables/${item.table}.json",
      &matrix_corpus "work/${item.dataset}/corpus.json", &matrix_features "work/${item.dataset}/features.h5",
      "work/${item.dataset}/settings/code/table.json"]
    outs:
    - work/${item.dataset}/captions/${item.table}
    - metrics/${item.dataset}/${item.table}.json: *in_git
    plots:
    - plots/${item.dataset}/${item.table}.csv: {cache: false, template: plots/templates/table.json, title: "Your table on ${item.dataset}: ${item.table}"}

  # ─── Figures, and the results page ───
  # It waits for every page, and so is the last to run.
  scores:
    cmd: python -m stages.scores
    always_changed: true
    deps: [reports]

  # Not in DVC's cache: a page has frames and timings, so no remote gets it and no checkout deletes it.
  report:
    foreach: ${datasets}
    do:
      cmd: python -m stages.report ${item}
      deps: ["work/${item}/captions", "metrics/${item}/latency.json", "plots/${item}/curves", "work/${item}/settings", "work/${item}/examples", "work/${item}/thumbnails.json", *corpus]
      params: [paragraph_datasets]
      outs: [&page {"reports/${item}": {cache: false}}]
      plots:
      - plots/${item}/figure5.png: *in_git
      - plots/${item}/figure6.png: *in_git
      - plots/${item}/figure7.png: *in_git
      - plots/${item}/figure8.png: *in_git
      - plots/${item}/figure9.png: *in_git
      - &training {"plots/${item}/training.csv": {cache: false, template: plots/templates/training.json, title: "Training on ${item}: every model"}}

  paragraph_report:
    foreach: ${paragraph_datasets}
    do:
      cmd: python -m stages.paragraph_report ${item}
      deps: ["work/${item}/captions", "work/${item}/curves", "work/${item}/settings", *corpus, &inventory "work/${item}/inventory.json"]
      outs: [*page]
      plots: [*training]

  examples:
    foreach: ${datasets}
    do:
      cmd: python -m stages.examples ${item}
      deps: ["models/${item}/nacf", "models/${item}/intra-inter", "models/${item}/alsonet", *corpus, *features, &data "work/${item}/fingerprints", *inventory,
        "work/${item}/settings/code/examples.json"]
      outs:
      - work/${item}/examples: &has_frames {push: false}  # a user's frames never leave the machine

  thumbnails:
    foreach: ${datasets}
    do:
      cmd: python -m stages.thumbnails ${item}
      deps: [*corpus, *data, *inventory,
        "work/${item}/settings/code/thumbnails.json"]
      outs:
      - work/${item}/thumbnails.json: *has_frames

  # ─── Model folders: weights, teacher and decoding settings ───
  assemble:
    matrix:
      dataset: ${datasets}
      model: [ar, lambda2-0.2, lambda2-0.4, lambda2-0.6, lambda2-0.8, lambda2-1.0, "lambda2-${lambda2}"]
    <<: &assemble
      cmd: python -m stages.assemble ${item.dataset} ${item.model}
      deps: [&weights "work/${item.dataset}/weights/${item.model}", &curves "work/${item.dataset}/curves/${item.model}.csv", "work/${item.dataset}/weights/ar/model.safetensors", *decode, *matrix_corpus,
        "work/${item.dataset}/settings/code/assemble.json"]
      outs: [&model "models/${item.dataset}/${item.model}", "plots/${item.dataset}/curves/${item.model}.csv": *in_git]

  assemble_variant:
    matrix: {dataset: "${datasets}", model: "${variants}"}
    <<: *assemble

  # `alsonet` is the sweep's point at the current lambda2, so that it trains only once.
  alsonet:
    foreach: ${datasets}
    do:
      cmd: python -m stages.assemble ${item} alsonet lambda2-${lambda2}
      deps: ["work/${item}/weights/lambda2-${lambda2}", "work/${item}/curves/lambda2-${lambda2}.csv", "work/${item}/weights/ar", "work/${item}/settings/decode.json", *corpus,
        "work/${item}/settings/code/assemble.json"]
      outs: ["models/${item}/alsonet"]
      plots:
      - plots/${item}/curves/alsonet.csv: {cache: false, template: plots/templates/curves.json, title: "Training on ${item}: ALSO-Net's losses"}

  # ─── Training ───
  teacher:
    foreach: ${datasets}
    do:
      cmd: python -m stages.train network ${item} ar
      deps: ["work/${item}/settings/models/ar.json", "work/${item}/settings/runtime.json", *corpus, *features,
        "work/${item}/settings/code/network.json"]
      outs: ["work/${item}/weights/ar", "work/${item}/curves/ar.csv"]

  train:
    matrix: {dataset: "${datasets}", model: "${variants}"}
    cmd: python -m stages.train network ${item.dataset} ${item.model}
    deps: [&job "work/${item.dataset}/settings/models/${item.model}.json", &runtime "work/${item.dataset}/settings/runtime.json", &teacher "work/${item.dataset}/weights/ar", *matrix_corpus, *matrix_features,
      &network_matrix_code "work/${item.dataset}/settings/code/network.json"]
    outs: [*weights, *curves]

  # The current lambda2 joins the grid, and collapses into a point that it equals.
  sweep:
    matrix:
      dataset: ${datasets}
      lambda2: [0.2, 0.4, 0.6, 0.8, 1.0, "${lambda2}"]
    cmd: python -m stages.train network ${item.dataset} lambda2-${item.lambda2}
    deps: ["work/${item.dataset}/settings/models/lambda2-${item.lambda2}.json", *runtime, *teacher, *matrix_corpus, *matrix_features, *network_matrix_code]
    outs: ["work/${item.dataset}/weights/lambda2-${item.lambda2}", "work/${item.dataset}/curves/lambda2-${item.lambda2}.csv"]

  paragraph_train:
    matrix: {dataset: "${paragraph_datasets}", model: [vltint, vltint-ap, vltint-no-memory]}
    cmd: python -m stages.train paragraph_network ${item.dataset} ${item.model}
    deps: [*job, *runtime, *matrix_corpus, *matrix_features, "work/${item.dataset}/word_vectors.h5",
      "work/${item.dataset}/settings/code/paragraph_network.json"]
    outs: [*model, *curves]

  # ─── Features and corpus ───
  extract:
    foreach: ${datasets}
    do:
      cmd: python -m stages.step extract ${item}
      deps: [*data, "work/${item}/settings/columns.json", "work/${item}/settings/extract.json",
        "work/${item}/settings/code/extract.json"]
      outs:
      - *features
      - *inventory
      - metrics/${item}/backbones.json: *in_git

  corpus:
    foreach: ${datasets}
    do:
      cmd: python -m stages.step corpus ${item}
      deps: [*data, *inventory, "work/${item}/settings/columns.json", "work/${item}/settings/corpus.json",
        "work/${item}/settings/code/corpus.json"]
      outs: [*corpus]

  paragraph_extract:
    foreach: ${paragraph_datasets}
    do:
      cmd: python -m stages.step paragraph_extract ${item}
      deps: [*data, "work/${item}/settings/extract.json", "work/${item}/settings/corpus.json",
        "work/${item}/settings/code/paragraph_extract.json"]
      outs:
      - *corpus
      - *features
      - *inventory
      - work/${item}/word_vectors.h5
      - metrics/${item}/backbones.json: *in_git

  # ─── Settings and data ───
  # These split params.yaml and the source into files for each stage, so that a change reruns only what reads it.
  configure:
    foreach: ${datasets}
    do:
      cmd: python -m stages.configure ${item}
      deps: [params.yaml, alsonet, stages]
      outs: ["work/${item}/settings"]

  paragraph_configure:
    foreach: ${paragraph_datasets}
    do:
      cmd: python -m stages.configure ${item} paragraphs
      deps: [params.yaml, alsonet, stages]
      outs: ["work/${item}/settings"]

  # These always run, and stand in for data/<dataset>: they follow links, and outlive the videos.
  fingerprint:
    foreach: ${datasets}
    do: &fingerprint
      cmd: python -m stages.fingerprint ${item}
      always_changed: true
      outs:
      - work/${item}/fingerprints/data.json: {persist: true}
      - work/${item}/fingerprints/start.json: {persist: true}
      - work/${item}/fingerprints/backbones.json: {persist: true}

  paragraph_fingerprint:
    foreach: ${paragraph_datasets}
    do: *fingerprint

  # The two samples are the only outputs under data/. Unless an output is kept like these, DVC deletes it
  # before it reruns the stage, also through a link, so no user's folder may ever be one.
  sample:
    cmd: python -m stages.sample
    deps: [stages/sample.py, alsonet/data/sample.py, alsonet/data/settings.py]
    params: [dataset.sample.generate]
    outs: [data/sample: &kept {persist: true, cache: false}, work/sample/fingerprints/generated.json]

  paragraph_sample:
    cmd: python -m stages.sample sample-paragraphs
    deps: [stages/sample.py, alsonet/data/sample.py, alsonet/data/settings.py, alsonet/paragraph/sample.py, alsonet/paragraph/settings.py]
    params: [dataset.sample-paragraphs.generate]
    outs: [data/sample-paragraphs: *kept, work/sample-paragraphs/fingerprints/generated.json]
