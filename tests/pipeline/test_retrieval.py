from collections import Counter

import numpy as np
from tiny import SHAPE

from alsonet.data.synthetic import synthetic_dataset
from alsonet.pipeline.tables.baselines import commonest, retrieval
from alsonet.plus.neighbours import Neighbours
from alsonet.plus.ngrams import padded
from alsonet.store.corpus import UNK

CORPUS, FEATURES = synthetic_dataset(SHAPE)
CLIPS = list(CORPUS.test)


def test_retrieval_picks_the_training_caption_of_the_highest_agreement():
    frames = max(recipe.rows for recipe in FEATURES.recipes.values())
    neighbours, batch = Neighbours.fit(CORPUS, FEATURES, frames), FEATURES.take(CLIPS, frames)
    weights = neighbours.clip_weights([batch[s].astype(np.float32) for s in sorted(batch)])
    captions = [tuple(caption) for clip in CORPUS.train.values() for caption in clip.captions]
    tokens, chosen = padded(captions, CORPUS.max_length), retrieval(CORPUS, FEATURES, CLIPS)
    for caption, own in zip(chosen, weights, strict=True):
        agreement = neighbours.table.agreement(tokens, own)
        assert np.isclose(agreement[captions.index(caption)], agreement.max())
    assert len(set(chosen)) > 1


def test_the_commonest_caption_has_no_unknown_word():
    name, clip = next(iter(CORPUS.train.items()))
    captions = [[7, UNK]] * 9 + [[7, 8, 7]] * 5
    train = CORPUS.train | {name: clip.model_copy(update={"captions": captions})}
    found = commonest(CORPUS.model_copy(update={"train": train}), FEATURES, CLIPS)
    assert Counter(found) == {(7, 8, 7): len(CLIPS)}
