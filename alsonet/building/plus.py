"""Make `alsonet-plus` from `alsonet`, whole or without one of its ingredients."""

from dataclasses import replace
from pathlib import Path

from alsonet.building.model_card import source_notes, write_model_card
from alsonet.building.sharing import with_best_share
from alsonet.building.workspace import Workspace
from alsonet.common.files import atomic
from alsonet.common.thinning import evenly_spaced
from alsonet.consensus.neighbours import Neighbours
from alsonet.consensus.phrasebook import Phrasebook
from alsonet.consensus.whole_model import WholeModel
from alsonet.evaluation.cider import cider_by_clip
from alsonet.store.corpus import Corpus
from alsonet.store.features import Features
from alsonet.store.learned import Learned
from alsonet.store.model_files import LEARNED, TEXTS, VALIDATION, ValidationScore
from alsonet.store.texts import Ingredient, Texts
from alsonet.store.vocabulary import FIRST_WORD, Vocabulary
from alsonet.text.tokens import tokenise

MAX_CALIBRATION_CLIPS = 500
GENERAL_SCALE = 0.3  # where no clips can say: the general model's, on MSR-VTT's validation clips


def write_plus(space: Workspace, source: Path, folder: Path) -> None:
    """The last step. `source` is the folder of `alsonet`."""
    corpus, features = Corpus.load(space.corpus), Features.load(space.features)
    texts, earlier = Texts.load(space.texts), source / VALIDATION
    chose_epoch = earlier.exists() and ValidationScore.load(earlier).chose_epoch
    model = make_plus(_with_words_of(WholeModel.load(source), corpus), texts, corpus, features)
    model, score = calibrated(model, corpus, features, chose_epoch)
    data = [
        "It holds its training captions word for word, so share it only if you may share those."
    ]
    if texts.extra_clips:
        data.append(f"Among them are those of {texts.extra_clips:,} more clips, with no video.")
    data += source_notes(texts.sources)
    if texts.own_clips and model.phrasebook and (borrowed := model.phrasebook.borrowed):
        data.append(f"Those collections have {float(borrowed.share):.0%} of the weight.")
    learned = Learned.load(source / LEARNED).prints  # the networks may be of earlier captions
    with atomic(folder) as scratch:
        model.save(scratch)
        texts.without_names().save(scratch / TEXTS)
        Learned.of([*learned, *corpus.learned, *texts.prints]).save(scratch / LEARNED)
        if score:
            score.save(scratch / VALIDATION)
        write_model_card(scratch, f"{space.name}/alsonet-plus", corpus, data)


def _with_words_of(model: WholeModel, corpus: Corpus) -> WholeModel:
    """Networks that were kept may know words of captions that have gone, such as a name."""
    card, words, verbs = model.card, set(corpus.words), set(corpus.verbs)
    if words.issuperset(card.words) and verbs.issuperset(card.verbs):
        return model
    kept = [word for word in card.words if word in words]
    tokens = [*range(FIRST_WORD), *Vocabulary(card.words).encode(kept)]
    numbers = [number for number, verb in enumerate(card.verbs) if verb in verbs]
    network, teacher = (each.narrowed(tokens, numbers) for each in (model.network, model.teacher))
    forms = {verb: [w for w in own if w in words] for verb, own in card.verb_forms.items()}
    changes = {
        "architecture": network.architecture,
        "teacher_architecture": teacher.architecture,
        "words": kept,
        "verbs": [card.verbs[number] for number in numbers],
        "verb_forms": {verb: own for verb, own in forms.items() if own},
    }
    return WholeModel(card.model_copy(update=changes), network, teacher)


def make_plus(
    model: WholeModel,
    texts: Texts,
    corpus: Corpus,
    features: Features,
    without: Ingredient | None = None,
) -> WholeModel:
    frames = model.card.architecture.network.frames
    if without == "phrasebook":
        return model.with_neighbours(Neighbours.fit(corpus, features, frames))
    if without is not None:
        texts = texts.without_extra()
    if without == "text_tower":
        texts = Texts(texts.clips, texts.vectors[:, :0])
    book = Phrasebook.fit(texts, features, model.card.words, corpus.max_length, frames)
    if book.borrowed and not features.is_from_text:
        book = with_best_share(book, texts, features, frames)
    return model.with_phrasebook(book)


def calibrated(
    model: WholeModel, corpus: Corpus, features: Features, chose_epoch: bool = False
) -> tuple[WholeModel, ValidationScore | None]:
    """With `expected_cider` scaled so that its mean is the validation clips' CIDEr; and that.

    Clips whose own references stand in for their frames measure nothing.
    """
    assert model.phrasebook is not None
    book = replace(model.phrasebook, cider_scale=1)
    usual = GENERAL_SCALE if book.borrowed and book.grounding else 1
    if features.is_from_text or not corpus.can_validate:
        return model.with_phrasebook(replace(book, cider_scale=usual)), None
    clips = evenly_spaced(list(corpus.val), MAX_CALIBRATION_CLIPS)
    captions = list(model.with_phrasebook(book).generator().generate_stored(features, clips))
    references = [[" ".join(tokenise(text)) for text in corpus.val[c].references] for c in clips]
    earned = cider_by_clip([caption.text for caption in captions], references).sum()
    expected = sum(caption.expected_cider or 0 for caption in captions)
    is_drafted = corpus.drafted.get("val", 0) >= 0.5  # a model can match its own drafts fully
    scale = round(float(earned / expected), 4) if earned and expected and not is_drafted else usual
    score = ValidationScore(
        cider=earned / len(clips), clips=len(clips), decoding="`consensus`", chose_epoch=chose_epoch
    )
    return model.with_phrasebook(replace(book, cider_scale=scale)), score
