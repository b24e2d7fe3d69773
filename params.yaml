# Every setting, described in docs/settings.md. Keep to block style, without anchors:
# `dvc exp run -S` rewrites this file.
datasets:
- sample
paragraph_datasets:
- sample-paragraphs
seed: 0
teacher_seed:
lambda1: 0.8
lambda2: 1.0
lambda3: 1.0

runtime:
  processes:
  mixed_precision: auto
  accelerate_config:

# What a dataset gets unless its own section says otherwise.
defaults:
  columns:
    video:
    caption:
    split:
  extract:
    appearance: auto
    motion: auto
    auto_appearance: google/siglip-base-patch16-224
    auto_motion: flow
    rows: 8
    max_imported_rows: 60
    image_size:
    categories: true
    skip_unreadable: false
  corpus:
    max_length: 30
    min_length:
    min_word_count: 1
    min_verb_clips: 2
    verbs:
  network:
    width: 512
    feed_forward: 2048
    heads: 8
    dropout: 0.5
    frames: 8
  method:
    action_input: both
    action_loss: cross_entropy
    inter_loss: printed
  train:
    epochs: 50
    captions_per_clip:
    min_epoch_steps: 20
    batch_size: 64
    learning_rate: 0.0005
    learning_rate_decay: 0.9
    min_learning_rate: 0.00005
    weight_decay: 0.0005
    gradient_clip: 5.0
    min_mask_ratio: 0.0
    max_mask_ratio: 1.0
  decode:
    candidates: 6
    alpha: 1.0
    iterations: 5
    words_per_pass: 1
    beam_size: 5
    beam_alpha: 1.0
    alternatives: 3
    fluency: 40.0

# The same for the long videos of Table 4, described in docs/paragraphs.md.
paragraph_defaults:
  extract:
    snippets: 100
    appearance: none
    motion: MCG-NJU/videomae-base-finetuned-kinetics
    image_size:
    detector: facebook/detr-resnet-50
    image_text: google/siglip-base-patch16-224
    scene_words: 35
    min_scene_word_count: 6
    sentence_vectors: true
    skip_unreadable: false
  corpus:
    min_word_count: 2
    min_verb_events: 2
    train_events: 6
    test_events: 16
  network:
    width: 768
    heads: 12
    layers: 3
    dropout: 0.1
    video_slots: 100
    text_slots: 22
    memory: true
    select_members: false
  train:
    epochs: 50
    patience: 10
    batch_size: 4
    learning_rate: 0.0001
    warm_up: 0.1
    weight_decay: 0.01
    gradient_clip: 1.0
    label_smoothing: 0.1
    contrastive_weight: 1.0

dataset:
  sample:
    generate:
      seed: 0
      train_clips: 280
      val_clips: 40
      test_clips: 100
      captions_per_clip: 8
    extract:
      appearance: microsoft/resnet-50
      motion: flow
      image_size: 64
    corpus:
      max_length: 14
    network:
      width: 64
      feed_forward: 128
      heads: 4
      dropout: 0.1
    train:
      epochs: 10
      learning_rate: 0.004
      learning_rate_decay: 0.85
  sample-paragraphs:
    generate:
      seed: 0
      train_videos: 160
      val_videos: 20
      test_videos: 50
    extract:
      snippets: 12
      appearance: microsoft/resnet-50
      motion: flow
      image_size: 64
      detector: none
      image_text: none
      scene_words: 0
      sentence_vectors: false
    network:
      width: 48
      heads: 4
      layers: 2
      video_slots: 5
      text_slots: 10
    train:
      epochs: 30
      batch_size: 10
      learning_rate: 0.004
  msvd-clips:
    extract:
      appearance: google/siglip-base-patch16-224
    corpus:
      max_length: 20
      min_length: 4
    train:
      epochs: 20
      captions_per_clip: 10
  # MSVD, or a part of it, with streams that any video gives and a schedule for a CPU.
  msvd-flow:
    extract:
      appearance: google/siglip-base-patch16-224
      motion: flow
    corpus:
      max_length: 20
      min_length: 4
    train:
      epochs: 20
      captions_per_clip: 10
  msvd-vgg:
    corpus:
      max_length: 20
      min_length: 4
    train:
      epochs: 15
      captions_per_clip: 5
  # The paper's settings. For its own motion stream, set `motion` to the Kinetics file's path.
  msvd:
    extract:
      motion: auto
      auto_appearance: microsoft/resnet-101
      auto_motion: MCG-NJU/videomae-base-finetuned-kinetics
      rows: 60
    corpus:
      max_length: 20
      min_length: 4
  msrvtt:
    extract:
      motion: auto
      auto_appearance: microsoft/resnet-101
      auto_motion: MCG-NJU/videomae-base-finetuned-kinetics
      rows: 60
    corpus:
      min_length: 4
      min_word_count: 3
    train:
      min_mask_ratio: 0.35
      max_mask_ratio: 0.9
    decode:
      alpha: 1.35
  vatex:
    extract:
      motion: auto
      auto_appearance: microsoft/resnet-101
      auto_motion: MCG-NJU/videomae-base-finetuned-kinetics
      rows: 60
    corpus:
      min_length: 4
      min_word_count: 3
    train:
      min_mask_ratio: 0.35
      max_mask_ratio: 0.9
    decode:
      alpha: 1.35
  activitynet:
    corpus:
      train_events: 6
      test_events: 16
  youcook2:
    corpus:
      train_events: 12
      test_events: 22

# Models that differ from ALSO-Net, as changes to `method`. The pipeline itself provides
# `ar` (the teacher), `alsonet`, `alsonet-plus`, and the sweep's `lambda2-<value>`.
variants:
  nacf:
    without:
    - intra
    - inter
    - skeleton
    - action
  intra:
    without:
    - inter
    - action
  inter:
    without:
    - intra
    - action
  intra-inter:
    without:
    - action
  appearance:
    action_input: appearance
  motion:
    action_input: motion
  printed:
    action_loss: printed

tables:
  comparison:
    baseline: nacf
    rows:
      ar:
        model: ar
      nacf:
        model: nacf
      alsonet:
        model: alsonet
      alsonet-l2r-npd:
        model: alsonet
        decoder: l2r-npd
      alsonet-plus:
        model: alsonet-plus
  ablation:
    baseline: nacf
    rows:
      nacf:
        model: nacf
      intra:
        model: intra
      inter:
        model: inter
      intra-inter:
        model: intra-inter
      alsonet:
        model: alsonet
  action_predictor:
    baseline: none
    rows:
      none:
        model: intra-inter
      appearance:
        model: appearance
      motion:
        model: motion
      both:
        model: alsonet
      printed:
        model: printed
  decoding:
    baseline: npd
    rows:
      mp:
        model: alsonet
        decoder: mp
      ef:
        model: alsonet
        decoder: ef
      l2r:
        model: alsonet
        decoder: l2r
      mp-npd:
        model: alsonet
        decoder: mp-npd
      ef-npd:
        model: alsonet
        decoder: ef-npd
      l2r-npd:
        model: alsonet
        decoder: l2r-npd
      npd:
        model: alsonet
        decoder: npd
  lambda2:
    baseline: '1.0'
    rows:
      '0.2':
        model: lambda2-0.2
      '0.4':
        model: lambda2-0.4
      '0.6':
        model: lambda2-0.6
      '0.8':
        model: lambda2-0.8
      '1.0':
        model: lambda2-1.0
  consensus:
    baseline: alsonet
    rows:
      alsonet:
        model: alsonet
      no-swaps:
        model: alsonet-plus
        decode:
          alternatives: 1
      alsonet-plus:
        model: alsonet-plus
  latency:
    baseline: ar
    rows:
      ar:
        model: ar
      nacf-mp-npd:
        model: nacf
        decoder: mp-npd
      mp:
        model: alsonet
        decoder: mp
      ef:
        model: alsonet
        decoder: ef
      l2r:
        model: alsonet
        decoder: l2r
      mp-npd:
        model: alsonet
        decoder: mp-npd
      ef-npd:
        model: alsonet
        decoder: ef-npd
      l2r-npd:
        model: alsonet
        decoder: l2r-npd
      npd:
        model: alsonet
        decoder: npd
      alsonet-plus:
        model: alsonet-plus
