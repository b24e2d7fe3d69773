"""Make `alsonet-plus`: `alsonet`, with the phrasebook that its decoder consults."""

import shutil

from alsonet.common.devices import device_name
from alsonet.common.files import atomic
from alsonet.consensus.texts import Texts
from alsonet.consensus.whole_model import WholeModel
from alsonet.pipeline.model_card import write_model_card
from alsonet.pipeline.plus import calibrated, decoding_seconds, make_plus
from alsonet.pipeline.stage_files import Paths, keep_samples_repeatable, run
from alsonet.store.corpus import Corpus
from alsonet.store.features import Features
from alsonet.store.model_files import TEXTS


def main(dataset: str) -> None:
    keep_samples_repeatable(dataset)
    paths = Paths(dataset)
    corpus, features = Corpus.load(paths.corpus), Features.load(paths.features)
    model = WholeModel.load(paths.models / "alsonet")
    texts = Texts.load(paths.texts)
    model, cider = calibrated(make_plus(model, texts, corpus, features), corpus, features)
    data = [
        "It holds its training captions word for word, so share it only if you may share those."
    ]
    if texts.extra_clips:
        data.append(f"Among them are those of {texts.extra_clips:,} more clips, with no video.")
    milliseconds = 1000 * decoding_seconds(model, corpus, features)
    speed = f"Decoding a clip took {milliseconds:.0f} ms on {device_name(model.network.device)}."
    with atomic(paths.models / "alsonet-plus") as folder:
        model.save(folder)
        shutil.copyfile(paths.texts, folder / TEXTS)
        title, score = f"{paths.dataset}/alsonet-plus", f"CIDEr {cider:.1f}"
        write_model_card(folder, title, corpus, score, data, [speed])


if __name__ == "__main__":
    run(main)
