"""Write the lessons: ask `alsonet-plus` what it would say of many invented inputs.

Its whole decoder is too slow for all of them. So it captions a few thousand, and for the others
its measure of agreement ranks those captions, which takes one matrix product.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import torch

from alsonet.common.files import atomic, write_text
from alsonet.common.progress import Progress
from alsonet.data.columns import Columns
from alsonet.data.corpus import forms_of_verbs, frequent
from alsonet.data.sampling import evenly_spaced
from alsonet.data.tagging import Tags, tag
from alsonet.data.tokens import UNFINISHED
from alsonet.decoding.verbs import ChosenVerb
from alsonet.distilled.inputs import NO_OWNER, Sources, Uncaptioned, read_uncaptioned
from alsonet.distilled.lessons import NO_VERB, Answers, Contents, Inputs, Language, Lessons
from alsonet.distilled.paths import triples_of
from alsonet.distilled.settings import LessonSettings
from alsonet.model.config import ModelConfig, read_config
from alsonet.plus.fitting import make_plus
from alsonet.plus.model import PlusModel
from alsonet.plus.ngrams import padded
from alsonet.plus.phrasebook import Phrasebook
from alsonet.plus.texts import Texts
from alsonet.store.corpus import Corpus, Vocabulary
from alsonet.store.features import BATCH_CLIPS, Features
from alsonet.store.model_folder import SKIPPED
from alsonet.store.recipes import CATEGORY
from alsonet.store.workspace import PLUS, StartingPoint, Workspace

# The most of a text vector in an input. Those that `alsonet-plus` captions lean further towards the
# text, so that its sentences cover the rarer subjects.
CAPTIONED_TEXT, LESSON_TEXT = 0.5, 0.2
CHOICES = 16  # the sentences of a lesson
VERB_SHARE = 0.12  # of the lessons, which must use a chosen verb
VERB_SOFTNESS = 0.25  # how far that verb's sentence may lie below the best, as a share
INPUTS_AT_ONCE = 512

CAPTIONS_A_VERB, CLIPS_A_VERB = 20, 4  # for each 20 captions, 4 more have one of the common verbs
LONGEST_SHARE = 0.99  # of the sentences, which must fit the network's places

Words = tuple[str, ...]

SHARED_BY = 3  # clips, in whose captions a triple must be, for the model to keep it


def write_lessons(space: Workspace, text: str) -> None:
    """The step `lessons`: with `all` of the text, or only with the dataset's `own`."""
    settings, columns = (
        LessonSettings.load(space.settings("lessons")),
        Columns.load(space.settings("columns")),
    )
    folder, extra_text = space.lessons(text), text == "all"
    corpus, features = Corpus.load(space.corpus), Features.load(space.features)
    texts = Texts.load(space.texts)
    if not (extra_text or texts.extra_clips):
        with atomic(folder) as scratch:
            write_text(scratch / SKIPPED, "the model has no extra text")
        return
    plus = PlusModel.load(space.models / PLUS)
    if not extra_text:
        texts = texts.without_extra()
        plus = make_plus(plus, texts, corpus, features)
    start = StartingPoint.load(space.start).folder
    uncaptioned = read_uncaptioned(space, columns, features, settings.uncaptioned)
    earlier = read_config(start) if start else None
    lessons = make_lessons(plus, texts, corpus, features, settings, uncaptioned, earlier)
    lessons.save(folder)
    count, sentences = len(lessons.answers.choices), len(lessons.language.sentences)
    videos = (
        f"; they use {n:,} video(s) that have no caption" if (n := len(uncaptioned.clips)) else ""
    )
    print(f"{space.name}: {count:,} lessons teach {sentences:,} sentences{videos}")


@torch.inference_mode()
def make_lessons(
    plus: PlusModel,
    texts: Texts,
    corpus: Corpus,
    features: Features,
    settings: LessonSettings,
    uncaptioned: Uncaptioned | None = None,
    start: ModelConfig | None = None,
) -> Lessons:
    """No validation or test clip is read. A distilled `start` keeps its words' numbers."""
    book, rng = plus.phrasebook, np.random.default_rng(settings.seed)
    assert book is not None
    streams, uncaptioned = dict(sorted(features.widths.items())), uncaptioned or Uncaptioned()
    names = [clip.name for clip in texts.clips if clip.has_input]
    with_video = [] if features.is_from_text else names
    own = features.take(with_video, settings.frames)
    clips = {s: np.concatenate([own[s], *uncaptioned.take(s, settings.frames)]) for s in streams}
    width = next(iter(streams.values()))
    directions, centre = book.text_vectors, book.neighbours.centre
    directions = np.zeros((0, width), np.float32) if directions is None else directions
    if book.borrowed and not book.match:
        centre = book.borrowed.match.frame_centre
    borrowed = len(texts.clips) - texts.own_clips
    sources = replace(
        Sources.of(clips, len(with_video), centre, directions, rng), borrowed=borrowed
    )

    asked = sources.mix(settings.captions, CAPTIONED_TEXT, rng)
    said = sentences_of(plus, asked, streams, corpus, features)
    tags, start = tag(said), start if start and start.architecture.distilled else None
    lemmas = (set(tags[words].verbs.values()) for words in said)
    vocabulary = Vocabulary([*dict.fromkeys([*(start.words if start else ()), *frequent(said, 1)])])
    verbs = list(dict.fromkeys([*(start.verbs if start else ()), *frequent(lemmas, 1)]))
    subjects = directions if len(directions) else sources.vectors[: sources.real, :, :width].mean(1)
    language = language_of(tags, vocabulary, verbs, texts, subjects)
    inputs = sources.with_real_clips_first(sources.mix(settings.inputs, LESSON_TEXT, rng))
    contents = Contents(
        words=list(vocabulary.words),
        verbs=verbs,
        verb_forms=forms_of_verbs(tags.values(), vocabulary, start.verb_forms if start else {}),
        streams=streams,
        real_clips=sources.real,
        extra_clips=texts.extra_clips,
        uncaptioned=uncaptioned.prints,
        learned=sorted({*corpus.learned, *texts.prints}),
        sources=texts.sources,
    )
    answers = _answers(book, said, language.has_verb, sources, inputs, streams, rng)
    return Lessons(contents, inputs, answers, language)


def _answers(
    book: Phrasebook,
    sentences: Sequence[Words],
    has_verb: np.ndarray,
    sources: Sources,
    inputs: Inputs,
    streams: Mapping[str, int],
    rng: np.random.Generator,
) -> Answers:
    table = book.neighbours.table
    tokens = padded(list(map(book.vocabulary.encode, sentences)), len(table.length_factors) - 1)
    ciders, found = torch.from_numpy(table.by_clip(tokens)), []
    for numbers in batches(len(inputs.parts), INPUTS_AT_ONCE, "ranking its sentences, in batches"):
        batch = inputs.take(numbers, dict(streams)).values()
        means = [each.mean(1, keepdims=True) for each in batch]
        agreements = torch.from_numpy(book.clip_weights(means)).float() @ ciders.T
        verbs = np.full(len(numbers), NO_VERB, np.int32)
        for line in np.flatnonzero(
            (rng.random(len(numbers)) < VERB_SHARE) & (numbers >= sources.real)
        ):
            verbs[line] = verb = _plausible_verb(agreements[line].numpy(), has_verb, rng)
            if verb != NO_VERB:
                agreements[line, ~has_verb[:, verb]] = -torch.inf
        best, choices = agreements.topk(min(CHOICES, len(sentences)))
        owners = torch.from_numpy(sources.owners[inputs.parts[numbers, :1]])
        earned = ciders[choices, owners] * (owners != NO_OWNER)
        choices = torch.where(best.isfinite(), choices, choices[:, :1])
        earned = torch.where(best.isfinite(), earned, earned[:, :1])
        found.append((choices.int().numpy(), best.half().numpy(), earned.half().numpy(), verbs))
    return Answers(*map(np.concatenate, zip(*found, strict=True)))


def _plausible_verb(agreements: np.ndarray, has_verb: np.ndarray, rng: np.random.Generator) -> int:
    """One of a sentence that is drawn by its agreement."""
    noise = VERB_SOFTNESS * abs(agreements.max()) * rng.gumbel(size=len(agreements))
    verbs = np.flatnonzero(has_verb[(agreements + noise).argmax()])
    return int(rng.choice(verbs)) if len(verbs) else NO_VERB


def sentences_of(
    plus: PlusModel, inputs: Inputs, streams: dict[str, int], corpus: Corpus, features: Features
) -> list[Words]:
    """The different ones, in order."""
    said = _within_length(list(_captions_of(plus, inputs, streams)))
    longest, verb_count = max(map(len, said)), len(inputs.parts) // CAPTIONS_A_VERB
    with_verbs = _captions_with_verbs(plus, corpus, features, verb_count)
    return sorted({*said, *(words for words in with_verbs if len(words) <= longest)})


def batches(count: int, size: int, label: str) -> Iterator[np.ndarray]:
    for start in Progress(range(0, count, size), label, unit="batch"):
        yield np.arange(start, min(count, start + size))


def _captions_of(plus: PlusModel, inputs: Inputs, streams: dict[str, int]) -> Iterator[Words]:
    generator, categories = plus.generator(), plus.config.architecture.category_count
    for numbers in batches(len(inputs.parts), BATCH_CLIPS, "asking alsonet-plus, in batches"):
        batch = inputs.take(numbers, streams)
        batch[CATEGORY] = np.ones((len(numbers), 1, categories)) / max(1, categories)
        yield from (caption.words for caption in generator.generate(batch))


def _captions_with_verbs(
    plus: PlusModel, corpus: Corpus, features: Features, count: int
) -> Iterator[Words]:
    """For each of the commonest verbs, of a few training clips whose captions have it."""
    generator, frames = plus.generator(), plus.config.architecture.network.frames
    clips_of: dict[int, list[str]] = {}
    for name, clip in corpus.train.items():
        for verb in clip.verbs:
            clips_of.setdefault(verb, []).append(name)
    config = plus.config  # whose networks may be of an earlier corpus
    numbers = {verb: n for n, verb in enumerate(config.verbs) if verb in config.verb_forms}
    usable = [verb for verb in clips_of if corpus.verbs[verb] in numbers]
    commonest = sorted(usable, key=lambda verb: (-len(clips_of[verb]), verb))[:count]
    for verb in Progress(commonest, "asking for each verb", unit="verb"):
        forms = tuple(generator.vocabulary.encode(config.verb_forms[lemma := corpus.verbs[verb]]))
        chosen = [ChosenVerb(numbers[lemma], forms)]
        batch = features.take(evenly_spaced(clips_of[verb], CLIPS_A_VERB), frames)
        yield from (c.words for c in generator.generate(batch, verbs=chosen))


def _within_length(captions: Sequence[Words]) -> list[Words]:
    longest = np.quantile(list(map(len, captions)), LONGEST_SHARE, method="higher")
    return [words for words in captions if len(words) <= longest]


def language_of(
    tags: Mapping[Words, Tags],
    vocabulary: Vocabulary,
    verbs: Sequence[str],
    texts: Texts,
    subjects: np.ndarray,
) -> Language:
    """Of the sentences that `tags` has."""
    places, lemmas = range(max(map(len, tags))), [set(own.verbs.values()) for own in tags.values()]
    return Language(
        sentences=padded(list(map(vocabulary.encode, tags)), len(places)).astype(np.int32),
        is_visual=np.array([[place in own.visual for place in places] for own in tags.values()]),
        has_verb=np.array([[verb in own for verb in verbs] for own in lemmas], bool),
        word_triples=shared_triples(list(tags), texts, vocabulary),
        word_classes=word_classes(tags, vocabulary),
        subjects=torch.nn.functional.normalize(torch.from_numpy(subjects).float()).half().numpy(),
    )


def shared_triples(sentences: Sequence[Words], texts: Texts, vocabulary: Vocabulary) -> np.ndarray:
    """Those of `sentences` that so many clips' captions have that they give none away."""
    wanted = {triple for words in sentences for triple in triples_of(vocabulary.encode(words))}
    counts = Counter(
        triple
        for clip in texts.clips
        for triple in wanted.intersection(
            each for text in clip.captions for each in triples_of(vocabulary.encode(text.split()))
        )
    )
    shared = sorted(triple for triple, clips in counts.items() if clips >= SHARED_BY)
    return np.array(shared, np.int32).reshape(-1, 3)


def word_classes(tags: Mapping[Words, Tags], vocabulary: Vocabulary) -> np.ndarray:
    """The commonest tag of each noun, verb and adjective. Other tokens are their own classes."""
    counts = Counter(
        pair for words, own in tags.items() for pair in zip(words, own.classes, strict=True)
    )
    tag_of = dict(reversed([pair for pair, _ in counts.most_common()]))
    names, classes = sorted(set(tag_of.values())), np.arange(len(vocabulary), dtype=np.int32)
    for word, name in tag_of.items():
        if name.startswith(("NN", "VB", "JJ")) and word not in UNFINISHED:
            classes[vocabulary.encode([word])] = len(vocabulary) + names.index(name)
    return classes
