# Our own models, which are not in the paper, and their tables. A bare `dvc repro` leaves them out.
# `make model` runs one, as does `dvc repro ours/dvc.yaml:plus@sample`.
#
#   alsonet ─┬─> plus ─> lessons ─> distil
#   texts ───┘

vars:
- ../params.yaml
- our_extra_tables: {}  # for a params.yaml that has none

stages:
  # ─── Tables ───
  our_comparison:
    foreach: ${datasets}
    do: &table
      wdir: ..
      vars: [{table: our_comparison}]
      cmd: python -m stages.table ${item} ${table}
      deps: [&alsonet "models/${item}/alsonet", &plus "models/${item}/alsonet-plus", &distilled "models/${item}/alsonet-distilled", &texts "work/${item}/texts.npz",
        &plan "work/${item}/settings/tables/${table}.json", &corpus "work/${item}/corpus.json", &features "work/${item}/features.h5",
        &table_code "work/${item}/settings/code/table.json"]
      outs:
      - work/${item}/our_captions/${table}
      - &scores {"metrics/${item}/${table}.json": &in_git {cache: false}}
      - &csv {"plots/${item}/${table}.csv": *in_git}

  consensus:
    foreach: ${datasets}
    do:
      <<: *table
      vars: [{table: consensus}]
      deps: [*alsonet, *plus, *texts, *plan, *corpus, *features, *table_code]

  distillation:
    foreach: ${datasets}
    do:
      <<: *table
      vars: [{table: distillation}]
      deps: [*distilled, *plus, "models/${item}/distilled-no-mixtures", "models/${item}/distilled-no-topics", "models/${item}/distilled-no-runners-up",
        "models/${item}/distilled-no-true-score", "models/${item}/distilled-no-extra-text", *texts, *plan, *corpus, *features, *table_code]

  distilled_ablation:
    foreach: ${datasets}
    do:
      <<: *table
      vars: [{table: distilled_ablation}]
      deps: [*distilled, "models/${item}/distilled-no-additions", "models/${item}/distilled-no-inter-action", "models/${item}/distilled-no-intra-action",
        "models/${item}/distilled-no-action", *texts, *plan, *corpus, *features, *table_code]

  our_latency:
    foreach: ${datasets}
    do:
      <<: *table
      vars: [{table: our_latency}]
      cmd: python -m stages.latency ${item} ${table}
      deps: [*alsonet, *plus, *distilled, *plan, *corpus, *features,
        "work/${item}/settings/code/latency.json"]
      outs: ["work/${item}/timed_on/${table}.json", *scores, *csv]

  # Yours, from params.yaml. DVC cannot take inputs from a list, so these wait for every model.
  our_extra_table:
    matrix: {dataset: "${datasets}", table: "${our_extra_tables}"}
    wdir: ..
    cmd: python -m stages.table ${item.dataset} ${item.table}
    deps: ["models/${item.dataset}", &matrix_texts "work/${item.dataset}/texts.npz", "work/${item.dataset}/settings/tables/${item.table}.json",
      &matrix_corpus "work/${item.dataset}/corpus.json", &matrix_features "work/${item.dataset}/features.h5",
      "work/${item.dataset}/settings/code/table.json"]
    outs:
    - work/${item.dataset}/our_captions/${item.table}
    - metrics/${item.dataset}/${item.table}.json: *in_git
    - plots/${item.dataset}/${item.table}.csv: *in_git

  # ─── alsonet-distilled: alsonet-plus writes lessons, and a one-pass network learns them ───
  distil:
    foreach: ${datasets}
    do:
      wdir: ..
      cmd: python -m stages.train distil ${item} alsonet-distilled
      deps: ["work/${item}/lessons/all", "work/${item}/settings/models/alsonet-distilled.json", "work/${item}/settings/runtime.json", *corpus, *features,
        "work/${item}/settings/code/distil.json"]
      outs: [*distilled, "work/${item}/curves/alsonet-distilled.csv"]

  distil_without:
    matrix: {dataset: "${datasets}", part: [mixtures, topics, runners-up, true-score, extra-text, additions, inter-action, intra-action, action]}
    wdir: ..
    cmd: python -m stages.train distil ${item.dataset} distilled-no-${item.part}
    deps: ["work/${item.dataset}/lessons", "work/${item.dataset}/settings/models/distilled-no-${item.part}.json", "work/${item.dataset}/settings/runtime.json", *matrix_corpus, *matrix_features,
      "work/${item.dataset}/settings/code/distil.json"]
    outs: ["models/${item.dataset}/distilled-no-${item.part}", "work/${item.dataset}/curves/distilled-no-${item.part}.csv"]

  lessons:
    matrix: {dataset: "${datasets}", text: [all, own]}
    wdir: ..
    cmd: python -m stages.step lessons ${item.dataset} ${item.text}
    deps: ["models/${item.dataset}/alsonet-plus", *matrix_texts, "work/${item.dataset}/fingerprints", "work/${item.dataset}/inventory.json",
      "work/${item.dataset}/settings/lessons.json", "work/${item.dataset}/settings/columns.json", *matrix_corpus, *matrix_features,
      "work/${item.dataset}/settings/code/lessons.json"]
    outs: ["work/${item.dataset}/lessons/${item.text}"]

  # ─── alsonet-plus: ALSO-Net, with a phrasebook of training captions ───
  plus:
    foreach: ${datasets}
    do:
      wdir: ..
      cmd: python -m stages.step plus ${item}
      deps: [*alsonet, *texts, *corpus, *features,
        "work/${item}/settings/code/plus.json"]
      outs: [*plus]

  texts:
    foreach: ${datasets}
    do:
      wdir: ..
      cmd: python -m stages.step texts ${item}
      deps: ["work/${item}/fingerprints", *corpus, *features, "work/${item}/inventory.json", "work/${item}/settings/columns.json", "work/${item}/settings/plus.json",
        "work/${item}/settings/code/texts.json"]
      outs: [*texts]
