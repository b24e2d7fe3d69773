"""Ask a dataset's captioner for a verb from each test clip's references, and score the result.

Usage: python -m studies.chosen_verbs DATASET [MODEL]

These scores use the references, so they do not compare with any table's.
"""

from collections import Counter

import numpy as np
import pandas as pd

from alsonet.captioning.loaded_model import load_model
from alsonet.common.files import write_json
from alsonet.common.progress import Progress
from alsonet.data.tagging import tag
from alsonet.data.tokens import tokenise
from alsonet.decoding.verbs import choose_verbs
from alsonet.evaluation.scores import score_systems
from alsonet.evaluation.statistics import reading_statistics
from alsonet.pipeline.paths import Paths, run
from alsonet.store.corpus import Corpus
from alsonet.store.features import Features
from alsonet.store.workspace import PLUS


def main(dataset: str, name: str = PLUS) -> None:
    paths = Paths(dataset)
    corpus, features = Corpus.load(paths.corpus), Features.load(paths.features)
    model = load_model(paths.models / name)
    config, generator, rng = model.config, model.generator(), np.random.default_rng(0)
    references = {clip: corpus.test[clip].references for clip in corpus.test_clips()}
    tags = tag(filter(None, (tokenise(text) for texts in references.values() for text in texts)))

    captions: dict[str, dict[str, str]] = {"no-verb": {}, "commonest-verb": {}, "random-verb": {}}
    used: dict[str, list[bool]] = {row: [] for row in captions}
    for clip, texts in Progress(references.items(), unit="clip"):
        tagged = (tags[words] for words in map(tokenise, texts) if words)
        known = Counter(v for t in tagged for v in t.verbs.values() if v in config.verb_forms)
        commonest = [verb for verb, _ in known.most_common(1)]
        drawn = [str(rng.choice(sorted(known)))] if known else []
        batch = features.take([clip], config.architecture.network.frames)
        # The first row is asked for nothing, and shows how often the commonest verb comes anyway.
        for row, asked, sought in zip(
            captions, [[], commonest, drawn], [commonest, commonest, drawn], strict=True
        ):
            (caption,) = generator.generate(batch, verbs=choose_verbs(config, asked))
            captions[row][clip] = caption.text
            used[row] += [not set(config.verb_forms[v]).isdisjoint(caption.words) for v in sought]

    words = {row: [tuple(text.split()) for text in own.values()] for row, own in captions.items()}
    reading = reading_statistics(words, list(references.values()))
    rows = {
        row: {
            "clips_with_a_known_verb": len(used[row]),
            "verb_used": round(100 * sum(used[row]) / max(1, len(used[row])), 2),
            **{key: round(scores.summary[key], 2) for key in ("bleu4", "meteor", "cider")},
            **{key: round(reading[row][key], 2) for key in ("fragments", "reference_fragments")},
        }
        for row, scores in score_systems(captions, references).items()
    }
    write_json(paths.work / f"chosen_verbs-{name}.json", captions)
    if name == PLUS:
        write_json(paths.metrics / "chosen_verbs.json", rows)
    print(pd.DataFrame.from_dict(rows, orient="index").to_string())


if __name__ == "__main__":
    run(main)
