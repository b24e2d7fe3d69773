"""Make `alsonet-plus`: `alsonet`, with the phrasebook that its decoder consults."""

from alsonet.common.files import atomic
from alsonet.consensus.whole_model import WholeModel
from alsonet.pipeline.model_card import write_model_card
from alsonet.pipeline.plus import calibrated, make_plus
from alsonet.pipeline.stage_files import Paths, keep_samples_repeatable, run
from alsonet.store.corpus import Corpus
from alsonet.store.features import Features
from alsonet.store.learned import Learned
from alsonet.store.model_files import LEARNED, TEXTS, VALIDATION
from alsonet.store.texts import Texts
from alsonet.store.validation_score import ValidationScore


def main(dataset: str) -> None:
    keep_samples_repeatable(dataset)
    paths = Paths(dataset)
    corpus, features = Corpus.load(paths.corpus), Features.load(paths.features)
    model = WholeModel.load(paths.models / "alsonet")
    texts = Texts.load(paths.texts)
    earlier = paths.models / "alsonet" / VALIDATION
    chose_epoch = earlier.exists() and ValidationScore.load(earlier).chose_epoch
    model = make_plus(model, texts, corpus, features)
    model, score = calibrated(model, corpus, features, chose_epoch)
    data = [
        "It holds its training captions word for word, so share it only if you may share those."
    ]
    if texts.extra_clips:
        data.append(f"Among them are those of {texts.extra_clips:,} more clips, with no video.")
    with atomic(paths.models / "alsonet-plus") as folder:
        model.save(folder)
        texts.without_names().save(folder / TEXTS)
        Learned.of([*corpus.learned, *texts.prints]).save(folder / LEARNED)
        if score:
            score.save(folder / VALIDATION)
        write_model_card(folder, f"{paths.dataset}/alsonet-plus", corpus, data)


if __name__ == "__main__":
    run(main)
