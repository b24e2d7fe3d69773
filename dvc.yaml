#   videos ───> extract ──┐   ┌─> teacher ───────┐
#                         ├───┤                  v
#   captions ─> corpus ───┘   └─> train ───> assemble ─> table ─> report
#
# The file runs from the results back to the data, because `dvc plots show` follows its order.
# A stage lists the code that it imports; tests/pipeline/test_graph.py checks that, and that it
# reads and writes what its step in alsonet/build/steps.py does.

vars:
- extra_tables: {}  # for a params.yaml that has none

stages:
  # ─── Tables ───
  # Each of the paper's names its models, so that it trains no others.
  # It writes the `rows/` files that no earlier table does.
  comparison:
    foreach: ${datasets}
    do: &table
      vars: [{table: comparison, chart: table}]
      cmd: python -m stages.table ${item} ${table}
      deps: ["models/${item}/ar", "models/${item}/nacf", "models/${item}/alsonet", "models/${item}/alsonet-plus", "models/${item}/alsonet-distilled",
        &texts "work/${item}/texts.npz", &plan "work/${item}/settings/tables/${table}.json", &corpus "work/${item}/corpus.json", &features "work/${item}/features.h5",
        stages/table.py, alsonet/captioning/loaded_model.py, alsonet/common/caching.py, alsonet/common/devices.py, alsonet/common/downloads.py, alsonet/common/errors.py,
        alsonet/common/files.py, alsonet/common/progress.py, alsonet/common/records.py, alsonet/common/threads.py, alsonet/data, alsonet/decoding,
        alsonet/distilled/decoder.py, alsonet/distilled/network.py, alsonet/distilled/paths.py, alsonet/evaluation, alsonet/model, alsonet/paragraph/batches.py,
        alsonet/paragraph/corpus.py, alsonet/paragraph/settings.py, alsonet/pipeline/baselines.py, alsonet/pipeline/paths.py, alsonet/pipeline/table_files.py,
        alsonet/pipeline/table_plan.py, alsonet/pipeline/tables.py, alsonet/plus, alsonet/store, alsonet/video/files.py, alsonet/video/hdr.py, alsonet/video/pictures.py]
      outs:
      - work/${item}/captions/${table}
      - metrics/${item}/${table}.json: &in_git {cache: false}
      plots:
      - plots/${item}/${table}.csv: {cache: false, template: "plots/templates/${chart}.json", title: "${item}, ${table}"}
      metrics:
      - metrics/${item}/rows/commonest.json: *in_git
      - metrics/${item}/rows/retrieval.json: *in_git
      - metrics/${item}/rows/retrieval-text.json: *in_git
      - metrics/${item}/rows/ar.json: *in_git
      - metrics/${item}/rows/nacf.json: *in_git
      - metrics/${item}/rows/alsonet.json: *in_git
      - metrics/${item}/rows/alsonet-l2r-npd.json: *in_git
      - metrics/${item}/rows/alsonet-plus.json: *in_git
      - metrics/${item}/rows/alsonet-distilled.json: *in_git

  ablation:
    foreach: ${datasets}
    do:
      <<: *table
      vars: [{table: ablation, chart: table}]
      deps: ["models/${item}/nacf", "models/${item}/intra", "models/${item}/inter", "models/${item}/intra-inter", "models/${item}/alsonet", *plan, *corpus, *features,
        stages/table.py, alsonet/captioning/loaded_model.py, alsonet/common/caching.py, alsonet/common/devices.py, alsonet/common/downloads.py, alsonet/common/errors.py,
        alsonet/common/files.py, alsonet/common/progress.py, alsonet/common/records.py, alsonet/common/threads.py, alsonet/data, alsonet/decoding,
        alsonet/distilled/decoder.py, alsonet/distilled/network.py, alsonet/distilled/paths.py, alsonet/evaluation, alsonet/model, alsonet/paragraph/batches.py,
        alsonet/paragraph/corpus.py, alsonet/paragraph/settings.py, alsonet/pipeline/baselines.py, alsonet/pipeline/paths.py, alsonet/pipeline/table_files.py,
        alsonet/pipeline/table_plan.py, alsonet/pipeline/tables.py, alsonet/plus, alsonet/store, alsonet/video/files.py, alsonet/video/hdr.py, alsonet/video/pictures.py]
      metrics:
      - metrics/${item}/rows/intra.json: *in_git
      - metrics/${item}/rows/inter.json: *in_git
      - metrics/${item}/rows/intra-inter.json: *in_git

  action_predictor:
    foreach: ${datasets}
    do:
      <<: *table
      vars: [{table: action_predictor, chart: table}]
      deps: ["models/${item}/intra-inter", "models/${item}/appearance", "models/${item}/motion", "models/${item}/alsonet", "models/${item}/printed", *plan, *corpus,
        *features,
        stages/table.py, alsonet/captioning/loaded_model.py, alsonet/common/caching.py, alsonet/common/devices.py, alsonet/common/downloads.py, alsonet/common/errors.py,
        alsonet/common/files.py, alsonet/common/progress.py, alsonet/common/records.py, alsonet/common/threads.py, alsonet/data, alsonet/decoding,
        alsonet/distilled/decoder.py, alsonet/distilled/network.py, alsonet/distilled/paths.py, alsonet/evaluation, alsonet/model, alsonet/paragraph/batches.py,
        alsonet/paragraph/corpus.py, alsonet/paragraph/settings.py, alsonet/pipeline/baselines.py, alsonet/pipeline/paths.py, alsonet/pipeline/table_files.py,
        alsonet/pipeline/table_plan.py, alsonet/pipeline/tables.py, alsonet/plus, alsonet/store, alsonet/video/files.py, alsonet/video/hdr.py, alsonet/video/pictures.py]
      metrics:
      - metrics/${item}/rows/none.json: *in_git
      - metrics/${item}/rows/appearance.json: *in_git
      - metrics/${item}/rows/motion.json: *in_git
      - metrics/${item}/rows/both.json: *in_git
      - metrics/${item}/rows/printed.json: *in_git

  decoding:
    foreach: ${datasets}
    do:
      <<: *table
      vars: [{table: decoding, chart: table}]
      deps: ["models/${item}/alsonet", *plan, *corpus, *features,
        stages/table.py, alsonet/captioning/loaded_model.py, alsonet/common/caching.py, alsonet/common/devices.py, alsonet/common/downloads.py, alsonet/common/errors.py,
        alsonet/common/files.py, alsonet/common/progress.py, alsonet/common/records.py, alsonet/common/threads.py, alsonet/data, alsonet/decoding,
        alsonet/distilled/decoder.py, alsonet/distilled/network.py, alsonet/distilled/paths.py, alsonet/evaluation, alsonet/model, alsonet/paragraph/batches.py,
        alsonet/paragraph/corpus.py, alsonet/paragraph/settings.py, alsonet/pipeline/baselines.py, alsonet/pipeline/paths.py, alsonet/pipeline/table_files.py,
        alsonet/pipeline/table_plan.py, alsonet/pipeline/tables.py, alsonet/plus, alsonet/store, alsonet/video/files.py, alsonet/video/hdr.py, alsonet/video/pictures.py]
      metrics:
      - metrics/${item}/rows/mp.json: *in_git
      - metrics/${item}/rows/ef.json: *in_git
      - metrics/${item}/rows/l2r.json: *in_git
      - metrics/${item}/rows/mp-npd.json: *in_git
      - metrics/${item}/rows/ef-npd.json: *in_git
      - metrics/${item}/rows/l2r-npd.json: *in_git
      - metrics/${item}/rows/npd.json: *in_git

  lambda2:
    foreach: ${datasets}
    do:
      <<: *table
      vars: [{table: lambda2, chart: sweep}]
      deps: ["models/${item}/lambda2-0.2", "models/${item}/lambda2-0.4", "models/${item}/lambda2-0.6", "models/${item}/lambda2-0.8", "models/${item}/lambda2-1.0",
        *plan, *corpus, *features,
        stages/table.py, alsonet/captioning/loaded_model.py, alsonet/common/caching.py, alsonet/common/devices.py, alsonet/common/downloads.py, alsonet/common/errors.py,
        alsonet/common/files.py, alsonet/common/progress.py, alsonet/common/records.py, alsonet/common/threads.py, alsonet/data, alsonet/decoding,
        alsonet/distilled/decoder.py, alsonet/distilled/network.py, alsonet/distilled/paths.py, alsonet/evaluation, alsonet/model, alsonet/paragraph/batches.py,
        alsonet/paragraph/corpus.py, alsonet/paragraph/settings.py, alsonet/pipeline/baselines.py, alsonet/pipeline/paths.py, alsonet/pipeline/table_files.py,
        alsonet/pipeline/table_plan.py, alsonet/pipeline/tables.py, alsonet/plus, alsonet/store, alsonet/video/files.py, alsonet/video/hdr.py, alsonet/video/pictures.py]
      metrics:
      - metrics/${item}/rows/0.2.json: *in_git
      - metrics/${item}/rows/0.4.json: *in_git
      - metrics/${item}/rows/0.6.json: *in_git
      - metrics/${item}/rows/0.8.json: *in_git
      - metrics/${item}/rows/1.0.json: *in_git

  consensus:
    foreach: ${datasets}
    do:
      <<: *table
      vars: [{table: consensus, chart: table}]
      deps: ["models/${item}/alsonet", "models/${item}/alsonet-plus", *texts, *plan, *corpus, *features,
        stages/table.py, alsonet/captioning/loaded_model.py, alsonet/common/caching.py, alsonet/common/devices.py, alsonet/common/downloads.py, alsonet/common/errors.py,
        alsonet/common/files.py, alsonet/common/progress.py, alsonet/common/records.py, alsonet/common/threads.py, alsonet/data, alsonet/decoding,
        alsonet/distilled/decoder.py, alsonet/distilled/network.py, alsonet/distilled/paths.py, alsonet/evaluation, alsonet/model, alsonet/paragraph/batches.py,
        alsonet/paragraph/corpus.py, alsonet/paragraph/settings.py, alsonet/pipeline/baselines.py, alsonet/pipeline/paths.py, alsonet/pipeline/table_files.py,
        alsonet/pipeline/table_plan.py, alsonet/pipeline/tables.py, alsonet/plus, alsonet/store, alsonet/video/files.py, alsonet/video/hdr.py, alsonet/video/pictures.py]
      metrics:
      - metrics/${item}/rows/no-swaps.json: *in_git
      - metrics/${item}/rows/no-extra-text.json: *in_git
      - metrics/${item}/rows/no-text-tower.json: *in_git
      - metrics/${item}/rows/no-phrasebook.json: *in_git

  distillation:
    foreach: ${datasets}
    do:
      <<: *table
      vars: [{table: distillation, chart: table}]
      deps: ["models/${item}/alsonet-distilled", "models/${item}/alsonet-plus", "models/${item}/distilled-no-mixtures", "models/${item}/distilled-no-topics",
        "models/${item}/distilled-no-runners-up", "models/${item}/distilled-no-true-score", "models/${item}/distilled-no-extra-text", *texts, *plan, *corpus, *features,
        stages/table.py, alsonet/captioning/loaded_model.py, alsonet/common/caching.py, alsonet/common/devices.py, alsonet/common/downloads.py, alsonet/common/errors.py,
        alsonet/common/files.py, alsonet/common/progress.py, alsonet/common/records.py, alsonet/common/threads.py, alsonet/data, alsonet/decoding,
        alsonet/distilled/decoder.py, alsonet/distilled/network.py, alsonet/distilled/paths.py, alsonet/evaluation, alsonet/model, alsonet/paragraph/batches.py,
        alsonet/paragraph/corpus.py, alsonet/paragraph/settings.py, alsonet/pipeline/baselines.py, alsonet/pipeline/paths.py, alsonet/pipeline/table_files.py,
        alsonet/pipeline/table_plan.py, alsonet/pipeline/tables.py, alsonet/plus, alsonet/store, alsonet/video/files.py, alsonet/video/hdr.py, alsonet/video/pictures.py]
      metrics:
      - metrics/${item}/rows/distilled-no-path.json: *in_git
      - metrics/${item}/rows/distilled-no-mixtures.json: *in_git
      - metrics/${item}/rows/distilled-no-topics.json: *in_git
      - metrics/${item}/rows/distilled-no-runners-up.json: *in_git
      - metrics/${item}/rows/distilled-no-true-score.json: *in_git
      - metrics/${item}/rows/distilled-no-extra-text.json: *in_git

  distilled_ablation:
    foreach: ${datasets}
    do:
      <<: *table
      vars: [{table: distilled_ablation, chart: table}]
      deps: ["models/${item}/distilled-no-additions", "models/${item}/distilled-no-inter-action", "models/${item}/distilled-no-intra-action",
        "models/${item}/distilled-no-action", "models/${item}/alsonet-distilled", *texts, *plan, *corpus, *features,
        stages/table.py, alsonet/captioning/loaded_model.py, alsonet/common/caching.py, alsonet/common/devices.py, alsonet/common/downloads.py, alsonet/common/errors.py,
        alsonet/common/files.py, alsonet/common/progress.py, alsonet/common/records.py, alsonet/common/threads.py, alsonet/data, alsonet/decoding,
        alsonet/distilled/decoder.py, alsonet/distilled/network.py, alsonet/distilled/paths.py, alsonet/evaluation, alsonet/model, alsonet/paragraph/batches.py,
        alsonet/paragraph/corpus.py, alsonet/paragraph/settings.py, alsonet/pipeline/baselines.py, alsonet/pipeline/paths.py, alsonet/pipeline/table_files.py,
        alsonet/pipeline/table_plan.py, alsonet/pipeline/tables.py, alsonet/plus, alsonet/store, alsonet/video/files.py, alsonet/video/hdr.py, alsonet/video/pictures.py]
      metrics:
      - metrics/${item}/rows/distilled-nacf.json: *in_git
      - metrics/${item}/rows/distilled-intra.json: *in_git
      - metrics/${item}/rows/distilled-inter.json: *in_git
      - metrics/${item}/rows/distilled-intra-inter.json: *in_git

  # Yours, from params.yaml. DVC cannot take inputs from a list, so these wait for every model.
  extra_table:
    matrix: {dataset: "${datasets}", table: "${extra_tables}"}
    cmd: python -m stages.table ${item.dataset} ${item.table}
    deps: ["models/${item.dataset}", "work/${item.dataset}/texts.npz", "work/${item.dataset}/settings/tables/${item.table}.json",
      &matrix_corpus "work/${item.dataset}/corpus.json", &matrix_features "work/${item.dataset}/features.h5",
      stages/table.py, alsonet/captioning/loaded_model.py, alsonet/common/caching.py, alsonet/common/devices.py, alsonet/common/downloads.py, alsonet/common/errors.py,
      alsonet/common/files.py, alsonet/common/progress.py, alsonet/common/records.py, alsonet/common/threads.py, alsonet/data, alsonet/decoding,
      alsonet/distilled/decoder.py, alsonet/distilled/network.py, alsonet/distilled/paths.py, alsonet/evaluation, alsonet/model, alsonet/paragraph/batches.py,
      alsonet/paragraph/corpus.py, alsonet/paragraph/settings.py, alsonet/pipeline/baselines.py, alsonet/pipeline/paths.py, alsonet/pipeline/table_files.py,
      alsonet/pipeline/table_plan.py, alsonet/pipeline/tables.py, alsonet/plus, alsonet/store, alsonet/video/files.py, alsonet/video/hdr.py, alsonet/video/pictures.py]
    outs:
    - work/${item.dataset}/captions/${item.table}
    - metrics/${item.dataset}/${item.table}.json: *in_git
    plots:
    - plots/${item.dataset}/${item.table}.csv: {cache: false, template: plots/templates/table.json, title: "${item.dataset}, ${item.table}"}
    metrics:
    - metrics/${item.dataset}/rows/${item.table}: *in_git

  paragraph:
    foreach: ${paragraph_datasets}
    do:
      <<: *table
      vars: [{table: paragraph, chart: table}]
      cmd: python -m stages.paragraph ${item}
      deps: ["models/${item}/vltint", "models/${item}/vltint-ap", "models/${item}/vltint-no-memory", *corpus, *features,
        stages/paragraph.py, alsonet/common/caching.py, alsonet/common/devices.py, alsonet/common/downloads.py, alsonet/common/errors.py, alsonet/common/files.py,
        alsonet/common/progress.py, alsonet/common/records.py, alsonet/common/threads.py, alsonet/data, alsonet/evaluation, alsonet/model, alsonet/paragraph,
        alsonet/pipeline/baselines.py, alsonet/pipeline/paths.py, alsonet/pipeline/table_files.py, alsonet/plus/clip_weights.py, alsonet/plus/grammar.py,
        alsonet/plus/grounding.py, alsonet/plus/neighbours.py, alsonet/plus/ngrams.py, alsonet/plus/phrasebook.py, alsonet/plus/texts.py, alsonet/store/corpus.py,
        alsonet/store/features.py, alsonet/store/learned.py, alsonet/store/migrations.py, alsonet/store/model_folder.py, alsonet/store/recipes.py,
        alsonet/store/workspace.py, alsonet/video/files.py, alsonet/video/hdr.py, alsonet/video/pictures.py]
      metrics:
      - metrics/${item}/rows/vltint.json: *in_git
      - metrics/${item}/rows/vltint-ap.json: *in_git
      - metrics/${item}/rows/vltint-no-memory.json: *in_git
      - metrics/${item}/rows/event-retrieval.json: *in_git

  latency:
    foreach: ${datasets}
    do:
      <<: *table
      vars: [{table: latency, chart: latency}]
      cmd: python -m stages.latency ${item}
      deps: ["models/${item}/ar", "models/${item}/nacf", "models/${item}/alsonet", "models/${item}/alsonet-plus", "models/${item}/alsonet-distilled",
        *plan, *corpus, *features,
        stages/latency.py, alsonet/captioning/loaded_model.py, alsonet/common/devices.py, alsonet/common/downloads.py, alsonet/common/errors.py, alsonet/common/files.py,
        alsonet/common/progress.py, alsonet/common/records.py, alsonet/common/threads.py, alsonet/common/timing.py, alsonet/data/tokens.py, alsonet/decoding,
        alsonet/distilled/decoder.py, alsonet/distilled/network.py, alsonet/distilled/paths.py, alsonet/model, alsonet/pipeline/paths.py, alsonet/pipeline/table_plan.py,
        alsonet/plus, alsonet/store/corpus.py, alsonet/store/features.py, alsonet/store/learned.py, alsonet/store/migrations.py, alsonet/store/model_folder.py,
        alsonet/store/recipes.py, alsonet/store/workspace.py]
      outs:
      - work/${item}/timed_on.json
      - metrics/${item}/latency.json: *in_git
      metrics: []

  # ─── Figures, and the results page ───
  examples:
    foreach: ${datasets}
    do:
      cmd: python -m stages.examples ${item}
      deps: ["models/${item}/nacf", "models/${item}/intra-inter", "models/${item}/alsonet", *corpus, *features, &data "work/${item}/fingerprints",
        &inventory "work/${item}/inventory.json",
        stages/examples.py, alsonet/captioning/loaded_model.py, alsonet/common/devices.py, alsonet/common/downloads.py, alsonet/common/errors.py, alsonet/common/files.py,
        alsonet/common/progress.py, alsonet/common/records.py, alsonet/common/threads.py, alsonet/data/sampling.py, alsonet/data/tokens.py, alsonet/decoding,
        alsonet/distilled/decoder.py, alsonet/distilled/network.py, alsonet/distilled/paths.py, alsonet/model, alsonet/pipeline/paths.py,
        alsonet/pipeline/report/examples.py, alsonet/plus, alsonet/store/corpus.py, alsonet/store/features.py, alsonet/store/learned.py, alsonet/store/migrations.py,
        alsonet/store/model_folder.py, alsonet/store/recipes.py, alsonet/store/workspace.py, alsonet/video]
      outs:
      - work/${item}/examples: &has_frames {push: false}  # a user's frames never leave the machine

  thumbnails:
    foreach: ${datasets}
    do:
      cmd: python -m stages.thumbnails ${item}
      deps: [*corpus, *data, *inventory,
        stages/thumbnails.py, alsonet/common/errors.py, alsonet/common/files.py, alsonet/common/progress.py, alsonet/common/records.py, alsonet/common/threads.py,
        alsonet/pipeline/paths.py, alsonet/store/corpus.py, alsonet/store/learned.py, alsonet/store/recipes.py, alsonet/store/workspace.py, alsonet/video]
      outs:
      - work/${item}/thumbnails.json: *has_frames

  # Not in DVC's cache: a page has frames and timings, so no remote gets it and no checkout deletes it.
  report:
    foreach: ${datasets}
    do:
      cmd: python -m stages.report ${item}
      deps: ["metrics/${item}", "plots/${item}/curves", "work/${item}/settings/tables", "work/${item}/examples", "work/${item}/captions",
        "work/${item}/thumbnails.json", *corpus,
        stages/report.py, alsonet/common/caching.py, alsonet/common/downloads.py, alsonet/common/errors.py, alsonet/common/figures.py, alsonet/common/files.py,
        alsonet/common/progress.py, alsonet/common/records.py, alsonet/common/threads.py, alsonet/data, alsonet/decoding/settings.py, alsonet/evaluation/intervals.py,
        alsonet/model/settings.py, alsonet/paragraph/corpus.py, alsonet/paragraph/settings.py, alsonet/pipeline/paths.py, alsonet/pipeline/table_files.py,
        alsonet/pipeline/table_plan.py, alsonet/pipeline/report, alsonet/plus/texts.py, alsonet/store/corpus.py, alsonet/store/learned.py, alsonet/store/migrations.py,
        alsonet/store/model_folder.py, alsonet/store/recipes.py, alsonet/store/workspace.py, alsonet/video]
      params: [paragraph_datasets]
      outs:
      - reports/${item}: {cache: false}
      plots:
      - plots/${item}/figure5.png: *in_git
      - plots/${item}/figure6.png: *in_git
      - plots/${item}/figure7.png: *in_git
      - plots/${item}/figure8.png: *in_git
      - plots/${item}/figure9.png: *in_git
      - plots/${item}/training.png: *in_git

  paragraph_report:
    foreach: ${paragraph_datasets}
    do:
      cmd: python -m stages.paragraph_report ${item}
      deps: ["metrics/${item}", "plots/${item}/curves", "work/${item}/captions/paragraph", *corpus, *inventory,
        stages/paragraph_report.py, alsonet/common/caching.py, alsonet/common/downloads.py, alsonet/common/errors.py, alsonet/common/figures.py, alsonet/common/files.py,
        alsonet/common/progress.py, alsonet/common/records.py, alsonet/common/threads.py, alsonet/data, alsonet/decoding/settings.py, alsonet/evaluation/intervals.py,
        alsonet/model/settings.py, alsonet/paragraph/corpus.py, alsonet/paragraph/settings.py, alsonet/pipeline/paths.py, alsonet/pipeline/table_files.py,
        alsonet/pipeline/table_plan.py, alsonet/pipeline/report, alsonet/plus/texts.py, alsonet/store/corpus.py, alsonet/store/learned.py, alsonet/store/migrations.py,
        alsonet/store/model_folder.py, alsonet/store/recipes.py, alsonet/store/workspace.py, alsonet/video]
      outs:
      - reports/${item}: {cache: false}
      plots:
      - plots/${item}/training.png: *in_git

  # ─── Model folders: weights, teacher and decoding settings ───
  assemble:
    matrix:
      dataset: ${datasets}
      model: [ar, lambda2-0.2, lambda2-0.4, lambda2-0.6, lambda2-0.8, lambda2-1.0, "lambda2-${lambda2}"]
    <<: &assemble
      cmd: python -m stages.assemble ${item.dataset} ${item.model}
      deps: ["work/${item.dataset}/weights/${item.model}", "work/${item.dataset}/weights/ar/model.safetensors", "work/${item.dataset}/settings/decode.json",
        "plots/${item.dataset}/curves/${item.model}.csv", *matrix_corpus,
        stages/assemble.py, alsonet/build/assemble.py, alsonet/common/errors.py, alsonet/common/files.py, alsonet/common/records.py, alsonet/common/threads.py,
        alsonet/pipeline/paths.py, alsonet/store]
      outs: ["models/${item.dataset}/${item.model}"]

  assemble_variant:
    matrix: {dataset: "${datasets}", model: "${variants}"}
    <<: *assemble

  # `alsonet` is the sweep's point at the current lambda2, so that it trains only once.
  alsonet:
    foreach: ${datasets}
    do:
      cmd: python -m stages.assemble ${item} alsonet lambda2-${lambda2}
      deps: ["work/${item}/weights/lambda2-${lambda2}", "work/${item}/weights/ar", "work/${item}/settings/decode.json",
        "plots/${item}/curves/lambda2-${lambda2}.csv", *corpus,
        stages/assemble.py, alsonet/build/assemble.py, alsonet/common/errors.py, alsonet/common/files.py, alsonet/common/records.py, alsonet/common/threads.py,
        alsonet/pipeline/paths.py, alsonet/store]
      outs: ["models/${item}/alsonet"]
      plots:
      - plots/${item}/curves/alsonet.csv: {cache: false, template: plots/templates/curves.json, title: "${item}, training of alsonet"}

  plus:
    foreach: ${datasets}
    do:
      cmd: python -m stages.step plus ${item}
      deps: ["models/${item}/alsonet", *texts, *corpus, *features,
        stages/step.py, alsonet/build/steps.py, alsonet/common/caching.py, alsonet/common/devices.py, alsonet/common/errors.py, alsonet/common/files.py,
        alsonet/common/progress.py, alsonet/common/records.py, alsonet/common/team.py, alsonet/common/threads.py, alsonet/common/workers.py, alsonet/data/sampling.py,
        alsonet/data/tokens.py, alsonet/decoding, alsonet/distilled/settings.py, alsonet/evaluation/cider.py, alsonet/model, alsonet/pipeline/paths.py, alsonet/plus,
        alsonet/store, alsonet/training/settings.py]
      outs: ["models/${item}/alsonet-plus"]

  # ─── Distilling: alsonet-plus writes lessons, and a one-pass network learns them ───
  distil:
    foreach: ${datasets}
    do:
      cmd: python -m stages.train distil ${item} alsonet-distilled
      deps: ["work/${item}/lessons/all", "work/${item}/settings/models/alsonet-distilled.json", &runtime "work/${item}/settings/runtime.json", *corpus, *features,
        stages/train.py, alsonet/build/steps.py, alsonet/common/caching.py, alsonet/common/devices.py, alsonet/common/errors.py, alsonet/common/files.py,
        alsonet/common/progress.py, alsonet/common/records.py, alsonet/common/team.py, alsonet/common/threads.py, alsonet/common/workers.py, alsonet/data/sampling.py,
        alsonet/data/tokens.py, alsonet/decoding/passes.py, alsonet/distilled/lessons.py, alsonet/distilled/network.py, alsonet/distilled/objective.py,
        alsonet/distilled/paths.py, alsonet/distilled/settings.py, alsonet/distilled/training.py, alsonet/evaluation/cider.py, alsonet/model, alsonet/pipeline/paths.py,
        alsonet/store, alsonet/training]
      outs: ["models/${item}/alsonet-distilled"]
      plots:
      - plots/${item}/curves/alsonet-distilled.csv: {cache: false, template: plots/templates/curves.json, title: "${item}, training of alsonet-distilled"}

  distil_without:
    matrix: {dataset: "${datasets}", part: [mixtures, topics, runners-up, true-score, extra-text, additions, inter-action, intra-action, action]}
    cmd: python -m stages.train distil ${item.dataset} distilled-no-${item.part}
    deps: ["work/${item.dataset}/lessons/all", "work/${item.dataset}/lessons/own", "work/${item.dataset}/settings/models/distilled-no-${item.part}.json",
      &matrix_runtime "work/${item.dataset}/settings/runtime.json", *matrix_corpus, *matrix_features,
      stages/train.py, alsonet/build/steps.py, alsonet/common/caching.py, alsonet/common/devices.py, alsonet/common/errors.py, alsonet/common/files.py,
      alsonet/common/progress.py, alsonet/common/records.py, alsonet/common/team.py, alsonet/common/threads.py, alsonet/common/workers.py, alsonet/data/sampling.py,
      alsonet/data/tokens.py, alsonet/decoding/passes.py, alsonet/distilled/lessons.py, alsonet/distilled/network.py, alsonet/distilled/objective.py,
      alsonet/distilled/paths.py, alsonet/distilled/settings.py, alsonet/distilled/training.py, alsonet/evaluation/cider.py, alsonet/model, alsonet/pipeline/paths.py,
      alsonet/store, alsonet/training]
    outs: ["models/${item.dataset}/distilled-no-${item.part}"]
    plots:
    - plots/${item.dataset}/curves/distilled-no-${item.part}.csv:
        {cache: false, template: plots/templates/curves.json, title: "${item.dataset}, training of distilled-no-${item.part}"}

  lessons:
    matrix: {dataset: "${datasets}", text: [all, own]}
    cmd: python -m stages.step lessons ${item.dataset} ${item.text}
    deps: ["models/${item.dataset}/alsonet-plus", "work/${item.dataset}/texts.npz", "work/${item.dataset}/fingerprints", "work/${item.dataset}/inventory.json",
      "work/${item.dataset}/settings/lessons.json", "work/${item.dataset}/settings/columns.json", *matrix_corpus, *matrix_features,
      stages/step.py, alsonet/build/steps.py, alsonet/common/caching.py, alsonet/common/devices.py, alsonet/common/downloads.py, alsonet/common/errors.py,
      alsonet/common/files.py, alsonet/common/progress.py, alsonet/common/records.py, alsonet/common/team.py, alsonet/common/threads.py, alsonet/common/workers.py,
      alsonet/data, alsonet/decoding, alsonet/distilled/data.py, alsonet/distilled/inputs.py, alsonet/distilled/lessons.py, alsonet/distilled/network.py,
      alsonet/distilled/paths.py, alsonet/distilled/settings.py, alsonet/evaluation/cider.py, alsonet/features, alsonet/model, alsonet/pipeline/paths.py, alsonet/plus,
      alsonet/store, alsonet/training/settings.py, alsonet/video]
    outs: ["work/${item.dataset}/lessons/${item.text}"]

  # ─── Training ───
  teacher:
    foreach: ${datasets}
    do:
      cmd: python -m stages.train network ${item} ar
      deps: ["work/${item}/settings/models/ar.json", *runtime, *corpus, *features,
        stages/train.py, alsonet/build/networks.py, alsonet/build/steps.py, alsonet/common/caching.py, alsonet/common/devices.py, alsonet/common/errors.py,
        alsonet/common/files.py, alsonet/common/progress.py, alsonet/common/records.py, alsonet/common/team.py, alsonet/common/threads.py, alsonet/common/workers.py,
        alsonet/data/tokens.py, alsonet/decoding/beam.py, alsonet/decoding/npd.py, alsonet/decoding/passes.py, alsonet/decoding/verbs.py, alsonet/distilled/settings.py,
        alsonet/evaluation/cider.py, alsonet/model, alsonet/pipeline/paths.py, alsonet/store/corpus.py, alsonet/store/features.py, alsonet/store/learned.py,
        alsonet/store/migrations.py, alsonet/store/model_folder.py, alsonet/store/recipes.py, alsonet/store/workspace.py, alsonet/training]
      outs: ["work/${item}/weights/ar"]
      plots:
      - plots/${item}/curves/ar.csv: {cache: false, template: plots/templates/curves.json, title: "${item}, training of ar"}

  train:
    matrix: {dataset: "${datasets}", model: "${variants}"}
    cmd: python -m stages.train network ${item.dataset} ${item.model}
    deps: [&job "work/${item.dataset}/settings/models/${item.model}.json", &teacher "work/${item.dataset}/weights/ar", *matrix_runtime, *matrix_corpus, *matrix_features,
      stages/train.py, alsonet/build/networks.py, alsonet/build/steps.py, alsonet/common/caching.py, alsonet/common/devices.py, alsonet/common/errors.py,
      alsonet/common/files.py, alsonet/common/progress.py, alsonet/common/records.py, alsonet/common/team.py, alsonet/common/threads.py, alsonet/common/workers.py,
      alsonet/data/tokens.py, alsonet/decoding/beam.py, alsonet/decoding/npd.py, alsonet/decoding/passes.py, alsonet/decoding/verbs.py, alsonet/distilled/settings.py,
      alsonet/evaluation/cider.py, alsonet/model, alsonet/pipeline/paths.py, alsonet/store/corpus.py, alsonet/store/features.py, alsonet/store/learned.py,
      alsonet/store/migrations.py, alsonet/store/model_folder.py, alsonet/store/recipes.py, alsonet/store/workspace.py, alsonet/training]
    outs: ["work/${item.dataset}/weights/${item.model}"]
    plots: &curves
    - plots/${item.dataset}/curves/${item.model}.csv:
        {cache: false, template: plots/templates/curves.json, title: "${item.dataset}, training of ${item.model}"}

  # The current lambda2 joins the grid, and collapses into a point that it equals.
  sweep:
    matrix:
      dataset: ${datasets}
      lambda2: [0.2, 0.4, 0.6, 0.8, 1.0, "${lambda2}"]
    cmd: python -m stages.train network ${item.dataset} lambda2-${item.lambda2}
    deps: ["work/${item.dataset}/settings/models/lambda2-${item.lambda2}.json", *teacher, *matrix_runtime, *matrix_corpus, *matrix_features,
      stages/train.py, alsonet/build/networks.py, alsonet/build/steps.py, alsonet/common/caching.py, alsonet/common/devices.py, alsonet/common/errors.py,
      alsonet/common/files.py, alsonet/common/progress.py, alsonet/common/records.py, alsonet/common/team.py, alsonet/common/threads.py, alsonet/common/workers.py,
      alsonet/data/tokens.py, alsonet/decoding/beam.py, alsonet/decoding/npd.py, alsonet/decoding/passes.py, alsonet/decoding/verbs.py, alsonet/distilled/settings.py,
      alsonet/evaluation/cider.py, alsonet/model, alsonet/pipeline/paths.py, alsonet/store/corpus.py, alsonet/store/features.py, alsonet/store/learned.py,
      alsonet/store/migrations.py, alsonet/store/model_folder.py, alsonet/store/recipes.py, alsonet/store/workspace.py, alsonet/training]
    outs: ["work/${item.dataset}/weights/lambda2-${item.lambda2}"]
    plots:
    - plots/${item.dataset}/curves/lambda2-${item.lambda2}.csv:
        {cache: false, template: plots/templates/curves.json, title: "${item.dataset}, training of lambda2-${item.lambda2}"}

  paragraph_train:
    matrix: {dataset: "${paragraph_datasets}", model: [vltint, vltint-ap, vltint-no-memory]}
    cmd: python -m stages.train paragraph_network ${item.dataset} ${item.model}
    deps: [*job, *matrix_runtime, *matrix_corpus, *matrix_features, "work/${item.dataset}/word_vectors.h5",
      stages/train.py, alsonet/build/steps.py, alsonet/common/caching.py, alsonet/common/devices.py, alsonet/common/downloads.py, alsonet/common/errors.py,
      alsonet/common/files.py, alsonet/common/progress.py, alsonet/common/records.py, alsonet/common/team.py, alsonet/common/threads.py, alsonet/common/workers.py,
      alsonet/data, alsonet/distilled/settings.py, alsonet/evaluation/cider.py, alsonet/model, alsonet/paragraph, alsonet/pipeline/paths.py, alsonet/store/corpus.py,
      alsonet/store/features.py, alsonet/store/learned.py, alsonet/store/recipes.py, alsonet/store/workspace.py, alsonet/training/distributed.py,
      alsonet/training/loop.py, alsonet/training/losses.py, alsonet/training/settings.py, alsonet/video/files.py, alsonet/video/hdr.py, alsonet/video/pictures.py]
    outs: ["models/${item.dataset}/${item.model}"]
    plots: *curves

  # ─── Features and corpus ───
  extract:
    foreach: ${datasets}
    do:
      cmd: python -m stages.step extract ${item}
      deps: [*data, "work/${item}/settings/columns.json", "work/${item}/settings/extract.json",
        stages/step.py, alsonet/build/steps.py, alsonet/common/caching.py, alsonet/common/devices.py, alsonet/common/downloads.py, alsonet/common/errors.py,
        alsonet/common/files.py, alsonet/common/progress.py, alsonet/common/records.py, alsonet/common/team.py, alsonet/common/threads.py, alsonet/common/workers.py,
        alsonet/data, alsonet/distilled/settings.py, alsonet/features, alsonet/model/settings.py, alsonet/pipeline/paths.py, alsonet/store/features.py,
        alsonet/store/learned.py, alsonet/store/recipes.py, alsonet/store/workspace.py, alsonet/training/settings.py, alsonet/video]
      outs:
      - *features
      - *inventory
      - metrics/${item}/backbones.json: *in_git

  corpus:
    foreach: ${datasets}
    do:
      cmd: python -m stages.step corpus ${item}
      deps: [*data, *inventory, "work/${item}/settings/columns.json", "work/${item}/settings/corpus.json",
        stages/step.py, alsonet/build/steps.py, alsonet/common/caching.py, alsonet/common/devices.py, alsonet/common/downloads.py, alsonet/common/errors.py,
        alsonet/common/files.py, alsonet/common/progress.py, alsonet/common/records.py, alsonet/common/team.py, alsonet/common/threads.py, alsonet/common/workers.py,
        alsonet/data, alsonet/distilled/settings.py, alsonet/model/settings.py, alsonet/pipeline/paths.py, alsonet/store/corpus.py, alsonet/store/features.py,
        alsonet/store/learned.py, alsonet/store/recipes.py, alsonet/store/workspace.py, alsonet/training/settings.py, alsonet/video/files.py, alsonet/video/hdr.py,
        alsonet/video/pictures.py]
      outs: [*corpus]

  texts:
    foreach: ${datasets}
    do:
      cmd: python -m stages.step texts ${item}
      deps: [*data, *corpus, *features, *inventory, "work/${item}/settings/columns.json", "work/${item}/settings/plus.json",
        stages/step.py, alsonet/build/steps.py, alsonet/common/caching.py, alsonet/common/devices.py, alsonet/common/downloads.py, alsonet/common/errors.py,
        alsonet/common/files.py, alsonet/common/progress.py, alsonet/common/records.py, alsonet/common/team.py, alsonet/common/threads.py, alsonet/common/workers.py,
        alsonet/data, alsonet/distilled/settings.py, alsonet/features, alsonet/model/settings.py, alsonet/pipeline/paths.py, alsonet/plus/gathering.py,
        alsonet/plus/texts.py, alsonet/store/corpus.py, alsonet/store/features.py, alsonet/store/learned.py, alsonet/store/migrations.py, alsonet/store/model_folder.py,
        alsonet/store/recipes.py, alsonet/store/workspace.py, alsonet/training/settings.py, alsonet/video]
      outs: [*texts]

  paragraph_extract:
    foreach: ${paragraph_datasets}
    do:
      cmd: python -m stages.step paragraph_extract ${item}
      deps: [*data, "work/${item}/settings/extract.json", "work/${item}/settings/corpus.json",
        stages/step.py, alsonet/build/steps.py, alsonet/common/caching.py, alsonet/common/devices.py, alsonet/common/downloads.py, alsonet/common/errors.py,
        alsonet/common/files.py, alsonet/common/progress.py, alsonet/common/records.py, alsonet/common/team.py, alsonet/common/threads.py, alsonet/common/workers.py,
        alsonet/data, alsonet/distilled/settings.py, alsonet/features, alsonet/model/settings.py, alsonet/paragraph/agents.py, alsonet/paragraph/corpus.py,
        alsonet/paragraph/published.py, alsonet/paragraph/settings.py, alsonet/paragraph/streams.py, alsonet/pipeline/paths.py, alsonet/store/corpus.py,
        alsonet/store/features.py, alsonet/store/learned.py, alsonet/store/recipes.py, alsonet/store/workspace.py, alsonet/training/settings.py, alsonet/video]
      outs:
      - *corpus
      - *features
      - *inventory
      - work/${item}/word_vectors.h5
      - metrics/${item}/backbones.json: *in_git

  # ─── Settings and data ───
  # These split params.yaml into a file for each stage, so that a change reruns only what reads it.
  configure:
    foreach: ${datasets}
    do:
      cmd: python -m stages.configure ${item}
      deps: [stages/configure.py, alsonet/build/settings.py, alsonet/common/caching.py, alsonet/common/devices.py, alsonet/common/errors.py, alsonet/common/files.py,
        alsonet/common/progress.py, alsonet/common/records.py, alsonet/common/team.py, alsonet/common/threads.py, alsonet/common/workers.py, alsonet/data/clips.py,
        alsonet/data/columns.py, alsonet/data/names.py, alsonet/data/settings.py, alsonet/decoding/settings.py, alsonet/distilled/settings.py,
        alsonet/features/settings.py, alsonet/model/settings.py, alsonet/paragraph/settings.py, alsonet/pipeline/params.py, alsonet/pipeline/paths.py,
        alsonet/pipeline/table_plan.py, alsonet/plus/texts.py, alsonet/store/learned.py, alsonet/store/migrations.py, alsonet/store/model_folder.py,
        alsonet/store/recipes.py, alsonet/store/workspace.py, alsonet/training/settings.py]
      params: [params.yaml: ]
      outs: ["work/${item}/settings"]

  paragraph_configure:
    foreach: ${paragraph_datasets}
    do:
      cmd: python -m stages.configure ${item} paragraphs
      deps: [stages/configure.py, alsonet/build/settings.py, alsonet/common/caching.py, alsonet/common/devices.py, alsonet/common/errors.py, alsonet/common/files.py,
        alsonet/common/progress.py, alsonet/common/records.py, alsonet/common/team.py, alsonet/common/threads.py, alsonet/common/workers.py, alsonet/data/clips.py,
        alsonet/data/columns.py, alsonet/data/names.py, alsonet/data/settings.py, alsonet/decoding/settings.py, alsonet/distilled/settings.py,
        alsonet/features/settings.py, alsonet/model/settings.py, alsonet/paragraph/settings.py, alsonet/pipeline/params.py, alsonet/pipeline/paths.py,
        alsonet/pipeline/table_plan.py, alsonet/plus/texts.py, alsonet/store/learned.py, alsonet/store/migrations.py, alsonet/store/model_folder.py,
        alsonet/store/recipes.py, alsonet/store/workspace.py, alsonet/training/settings.py]
      params: [seed, lambda3, runtime, paragraph_defaults, dataset]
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
    deps: [stages/sample.py, alsonet/common/errors.py, alsonet/common/files.py, alsonet/common/progress.py, alsonet/common/records.py, alsonet/common/threads.py,
      alsonet/data/sample.py, alsonet/data/settings.py, alsonet/paragraph/sample.py, alsonet/paragraph/settings.py, alsonet/pipeline/paths.py, alsonet/store/learned.py,
      alsonet/store/recipes.py, alsonet/store/workspace.py]
    params: [dataset.sample.generate]
    outs: [data/sample: &kept {persist: true, cache: false}, work/sample/fingerprints/generated.json]

  paragraph_sample:
    cmd: python -m stages.sample sample-paragraphs
    deps: [stages/sample.py, alsonet/common/errors.py, alsonet/common/files.py, alsonet/common/progress.py, alsonet/common/records.py, alsonet/common/threads.py,
      alsonet/data/sample.py, alsonet/data/settings.py, alsonet/paragraph/sample.py, alsonet/paragraph/settings.py, alsonet/pipeline/paths.py, alsonet/store/learned.py,
      alsonet/store/recipes.py, alsonet/store/workspace.py]
    params: [dataset.sample-paragraphs.generate]
    outs: [data/sample-paragraphs: *kept, work/sample-paragraphs/fingerprints/generated.json]
