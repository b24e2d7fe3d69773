"""Make `alsonet-plus` from `alsonet`, whole or without one of its ingredients."""

from dataclasses import replace

import numpy as np
import torch

from alsonet.common.files import atomic
from alsonet.common.progress import Progress
from alsonet.data.sampling import evenly_spaced
from alsonet.evaluation.cider import cider_by_clip, mean_cider
from alsonet.evaluation.model_card import source_notes, write_model_card
from alsonet.model.network import Network
from alsonet.plus.model import PlusModel
from alsonet.plus.neighbours import Neighbours
from alsonet.plus.ngrams import length_factors
from alsonet.plus.phrasebook import Phrasebook
from alsonet.plus.texts import Ingredient, Texts
from alsonet.store.corpus import FIRST_WORD, Corpus, Vocabulary
from alsonet.store.features import Features
from alsonet.store.learned import Learned
from alsonet.store.model_folder import LEARNED, TEXTS, VALIDATION, ValidationScore
from alsonet.store.workspace import MAIN, PLUS, Workspace

MAX_CALIBRATION_CLIPS = 500
GENERAL_SCALE = 0.3  # where no clips can say: the general model's, on MSR-VTT's validation clips

# A clip's lone caption agrees fully with itself, so a little weight goes a long way.
SHARES = (0.95, 0.9, 0.8, 0.6, 0.2)
CLIPS, FEWEST_CLIPS = 120, 5  # that decide


def write_plus(space: Workspace) -> None:
    """The step `plus`."""
    source, folder = space.models / MAIN, space.models / PLUS
    corpus, features = Corpus.load(space.corpus), Features.load(space.features)
    texts, earlier = Texts.load(space.texts), source / VALIDATION
    chose_epoch = earlier.exists() and ValidationScore.load(earlier).chose_epoch
    model = make_plus(_with_words_of(PlusModel.load(source), corpus), texts, corpus, features)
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


def _with_words_of(model: PlusModel, corpus: Corpus) -> PlusModel:
    """Networks that were kept may know words of captions that have gone, such as a name."""
    config, words, verbs = model.config, set(corpus.words), set(corpus.verbs)
    if words.issuperset(config.words) and verbs.issuperset(config.verbs):
        return model
    kept = [word for word in config.words if word in words]
    tokens = [*range(FIRST_WORD), *Vocabulary(config.words).encode(kept)]
    numbers = [number for number, verb in enumerate(config.verbs) if verb in verbs]
    network, teacher = (narrowed(each, tokens, numbers) for each in (model.network, model.teacher))
    forms = {verb: [w for w in own if w in words] for verb, own in config.verb_forms.items()}
    changes = {
        "architecture": network.architecture,
        "teacher_architecture": teacher.architecture,
        "words": kept,
        "verbs": [config.verbs[number] for number in numbers],
        "verb_forms": {verb: own for verb, own in forms.items() if own},
    }
    return PlusModel(config.model_copy(update=changes), network, teacher)


def narrowed(network: Network, tokens: list[int], verbs: list[int]) -> Network:
    """A copy that knows only these of its tokens and verbs, in evaluation mode."""
    weights = network.state_dict()
    for name, weight in weights.items():
        if name in ("decoder.words.weight", "decoder.to_logits.weight"):
            weights[name] = weight[tokens]
        elif name.startswith("action_predictor.classify."):
            weights[name] = weight[verbs]
        elif name == "action_predictor.project.weight":
            weights[name] = weight[:, verbs]
    sizes = {"vocabulary_size": len(tokens), "verb_count": len(verbs)}
    with torch.random.fork_rng(devices=[]):
        copy = Network(network.architecture.model_copy(update=sizes))
    copy.load_state_dict(weights)
    return copy.to(network.device).eval()


def make_plus(
    model: PlusModel,
    texts: Texts,
    corpus: Corpus,
    features: Features,
    without: Ingredient | None = None,
) -> PlusModel:
    frames = model.config.architecture.network.frames
    if without == "phrasebook":
        return model.with_neighbours(Neighbours.fit(corpus, features, frames))
    if without is not None:
        texts = texts.without_extra()
    if without == "text_tower":
        texts = Texts(texts.clips, texts.vectors[:, :0])
    book = Phrasebook.fit(texts, features, model.config.words, corpus.max_length, frames)
    if book.borrowed and not features.is_from_text:
        book = with_best_share(book, texts, features, frames)
    return model.with_phrasebook(book)


def calibrated(
    model: PlusModel, corpus: Corpus, features: Features, chose_epoch: bool = False
) -> tuple[PlusModel, ValidationScore | None]:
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
    cider = mean_cider([each.text for each in captions], (corpus.val[c].references for c in clips))
    expected = sum(caption.expected_cider or 0 for caption in captions) / len(clips)
    is_drafted = corpus.drafted.get("val", 0) >= 0.5  # a model can match its own drafts fully
    scale = round(cider / expected, 4) if cider and expected and not is_drafted else usual
    score = ValidationScore(
        cider=cider, clips=len(clips), decoding="`consensus`", chose_epoch=chose_epoch
    )
    return model.with_phrasebook(replace(book, cider_scale=scale)), score


def with_best_share(book: Phrasebook, texts: Texts, features: Features, frames: int) -> Phrasebook:
    """By the CIDEr of training clips, each of which is captioned as if it were unknown.

    The validation clips decide nothing, since they give the score. Nor do drafts, which would
    choose their own style.
    """
    known = [n for n, clip in enumerate(texts.clips) if clip.has_input and not clip.is_drafted]
    if len(hidden := evenly_spaced(known, CLIPS)) < FEWEST_CLIPS:
        return _with_share(book, texts, max(SHARES))
    batch = features.take([texts.clips[number].name for number in hidden], frames)
    streams = [batch[stream].astype(np.float32) for stream in sorted(features.widths)]

    def cider(tried: Phrasebook) -> float:
        captions = []
        for agreement, among in tried.judges(streams, np.array(hidden)):
            (best,) = tried.recall(agreement, 1, among)
            captions.append(" ".join(tried.vocabulary.decode(best.tolist())))
        return float(cider_by_clip(captions, [texts.clips[n].captions for n in hidden]).mean())

    shares = Progress(SHARES, "weighing the borrowed sentences", unit="try")
    return max((_with_share(book, texts, share) for share in shares), key=cider)


def _with_share(book: Phrasebook, texts: Texts, share: float) -> Phrasebook:
    """The length that a caption should have follows the share."""
    assert book.borrowed is not None
    table = book.neighbours.table
    own, lent = (
        length_factors(
            np.array([len(c.split()) for clip in clips for c in clip.captions]),
            len(table.length_factors) - 1,
        )
        for clips in (texts.clips[: texts.own_clips], texts.clips[texts.own_clips :])
    )
    table = replace(table, length_factors=(1 - share) * own + share * lent)
    borrowed = replace(book.borrowed, share=np.array(share, np.float32))
    return replace(book, neighbours=replace(book.neighbours, table=table), borrowed=borrowed)
