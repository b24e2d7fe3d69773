# Quoted from Chen et al., ACM TOMM 20(10), 2024, Tables 1 to 6. Not measured here.
# A row is [BLEU-4, METEOR, ROUGE-L, CIDEr], or in `latency` [milliseconds].
msvd:
  comparison:
    ar: [48.7, 35.3, null, 91.8]
    nacf: [54.1, 35.2, 73.5, 91.0]
    alsonet: [55.5, 35.8, 73.7, 93.4]
    alsonet-l2r-npd: [55.7, 35.9, 73.0, 89.0]
  ablation:
    nacf: [54.1, 35.2, null, 91.0]
    intra: [54.8, 35.3, null, 91.6]
    inter: [54.2, 35.2, null, 91.3]
    intra-inter: [55.3, 35.3, null, 90.7]
    alsonet: [55.5, 35.8, null, 93.4]
  action_predictor:
    none: [55.3, 35.3, null, 90.7]
    appearance: [53.7, 35.0, null, 88.6]
    motion: [53.9, 35.0, null, 89.5]
    both: [55.5, 35.8, null, 93.4]
  decoding:
    mp: [45.1, 33.6, 70.8, 81.5]
    ef: [44.7, 33.5, 70.6, 80.8]
    l2r: [44.8, 33.6, 70.8, 81.2]
    mp-npd: [55.6, 35.1, 72.3, 89.8]
    ef-npd: [54.2, 34.5, 71.6, 88.0]
    l2r-npd: [55.7, 35.9, 73.0, 89.0]
    npd: [55.5, 35.8, 73.7, 93.4]
  latency:
    {mp: [29.5], ef: [42.0], l2r: [41.0], mp-npd: [30.3], ef-npd: [44.2], l2r-npd: [44.6], npd: [12.5]}
msrvtt:
  comparison:
    ar: [42.0, 28.7, null, 49.1]
    nacf: [37.1, 26.5, 61.1, 47.3]
    alsonet: [39.1, 27.0, 61.3, 48.9]
    alsonet-l2r-npd: [41.9, 28.9, 62.0, 51.3]
  ablation:
    nacf: [37.1, 26.5, null, 47.3]
    intra: [37.9, 26.6, null, 47.8]
    inter: [37.4, 26.8, null, 48.7]
    intra-inter: [38.8, 26.6, null, 48.8]
    alsonet: [39.1, 27.0, null, 48.9]
  action_predictor:
    none: [38.8, 26.6, null, 48.8]
    appearance: [37.4, 26.3, null, 48.1]
    motion: [38.2, 26.7, null, 48.4]
    both: [39.1, 27.0, null, 48.9]
  decoding:
    mp: [34.8, 25.7, 59.4, 43.9]
    ef: [35.2, 25.8, 59.1, 44.9]
    l2r: [36.1, 26.2, 59.2, 43.3]
    mp-npd: [41.1, 28.4, 61.6, 51.0]
    ef-npd: [41.7, 28.7, 61.8, 51.5]
    l2r-npd: [41.9, 28.9, 62.0, 51.3]
    npd: [39.1, 27.0, 61.3, 48.9]
  latency:
    {mp: [30.8], ef: [58.7], l2r: [50.6], mp-npd: [33.7], ef-npd: [57.3], l2r-npd: [51.4], npd: [13.3]}
vatex:
  comparison:
    nacf: [26.7, 20.2, 47.0, 39.1]
    alsonet: [27.8, 20.6, 46.8, 40.4]
activitynet:
  paragraph:
    vltint: [13.4, 17.2, 36.0, 30.2]
    vltint-ap: [13.7, 17.4, 36.1, 30.3]
youcook2:
  paragraph:
    vltint: [9.1, 17.3, 34.3, 43.7]
    vltint-ap: [8.9, 17.4, 34.4, 44.2]
