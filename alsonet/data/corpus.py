"""Build a corpus. Everything that a model learns from comes from the training split alone."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain

from alsonet.common.errors import InputError
from alsonet.data.clips import SPLITS, Clip
from alsonet.data.collections import read_dataset
from alsonet.data.columns import Columns
from alsonet.data.copies import Prints, count_copies, prints_to_keep, usable_clips
from alsonet.data.settings import CorpusSettings
from alsonet.data.tagging import Tags, tag
from alsonet.data.tokens import tokenise
from alsonet.store.corpus import UNK, Corpus, HeldOutClip, TrainingClip, Vocabulary
from alsonet.store.workspace import Inventory, StartingPoint, Workspace


def make_corpus(space: Workspace) -> None:
    """The step `corpus`: the vocabulary, visual words, verbs and lengths of the usable clips."""
    columns = Columns.load(space.settings("columns"))
    settings = CorpusSettings.load(space.settings("corpus"))
    inventory, annotations = Inventory.load(space.inventory), read_dataset(space.data, columns)
    clips, start = usable_clips(annotations, inventory), StartingPoint.load(space.start)
    if len(clips) < len(inventory.usable):  # a video's length or its subtitles name its spans
        raise InputError(
            f"{space.data}: no longer has all the clips that have features; are its videos there?"
        )
    corpus = build_corpus(clips, settings, start, inventory.prints)
    corpus.model_copy(update={"copies": count_copies(annotations, inventory)}).save(space.corpus)
    captions = sum(len(clip.captions) for clip in corpus.train.values())
    print(
        f"{space.name}: {len(corpus.train)} / {len(corpus.val)} / {len(corpus.test)} clips;"
        f" {captions} training captions, {len(corpus.words)} words, {len(corpus.verbs)} verbs"
    )


def build_corpus(
    clips: Sequence[Clip],
    settings: CorpusSettings,
    start: StartingPoint | None = None,
    prints: Prints | None = None,
) -> Corpus:
    """The words and verbs of `start` keep their numbers."""
    start = start or StartingPoint()
    captions = {clip.name: list(filter(None, map(tokenise, clip.captions))) for clip in clips}
    if wordless := [name for name, found in captions.items() if not found]:
        raise InputError(f"clip {wordless[0]}: none of its captions holds a word")
    tags = tag(chain.from_iterable(captions.values()))
    lemmas = {
        name: {lemma for caption in found for lemma in tags[caption].verbs.values()}
        for name, found in captions.items()
    }

    train = [clip.name for clip in clips if clip.split == "train"]
    train_captions = [caption for name in train for caption in captions[name]]
    own_words = frequent(train_captions, settings.min_word_count)
    vocabulary = Vocabulary(list(dict.fromkeys([*start.words, *own_words])))
    if not vocabulary.words:
        raise InputError("no word is frequent enough; lower the setting corpus.min_word_count")
    verbs = frequent((lemmas[name] for name in train), settings.min_verb_clips)
    if settings.verbs is not None:
        verbs = [verb.lower() for verb in settings.verbs]
    verbs = list(dict.fromkeys([*start.verbs, *verbs]))
    verb_numbers = {verb: number for number, verb in enumerate(verbs)}

    def verbs_of(name: str) -> list[int]:
        return sorted(verb_numbers[verb] for verb in lemmas[name] if verb in verb_numbers)

    def training_clip(name: str) -> TrainingClip:
        encoded = [vocabulary.encode(words[: settings.max_length]) for words in captions[name]]
        lengths = Counter(map(len, encoded))
        return TrainingClip(
            captions=encoded,
            visual=[
                [place for place in tags[words].visual if place < len(ids) and ids[place] != UNK]
                for words, ids in zip(captions[name], encoded, strict=True)
            ],
            verbs=verbs_of(name),
            length_counts=[lengths[length + 1] for length in range(settings.max_length)],
        )

    def held_out(split: str) -> dict[str, HeldOutClip]:
        return {
            clip.name: HeldOutClip(references=list(clip.captions), verbs=verbs_of(clip.name))
            for clip in clips
            if clip.split == split
        }

    learned = (prints_to_keep(clip, prints or {}) for clip in clips if clip.split == "train")
    return Corpus(
        words=list(vocabulary.words),
        verbs=verbs,
        verb_forms=forms_of_verbs(
            map(tags.__getitem__, train_captions), vocabulary, start.verb_forms
        ),
        min_length=settings.min_length or min(settings.max_length, *map(len, train_captions)),
        max_length=settings.max_length,
        train={name: training_clip(name) for name in train},
        val=held_out("val"),
        test=held_out("test"),
        drafters=sorted({name for clip in clips for name in clip.drafted_by}),
        drafted={
            s: share for s in SPLITS if (share := _drafted([c for c in clips if c.split == s]))
        },
        started_from=start.name,
        start_digest=start.digest,
        learned=sorted({*start.learned.prints, *chain.from_iterable(learned)}),
    )


def _drafted(clips: Sequence[Clip]) -> float:
    return sum(len(c.drafted_by) for c in clips) / max(1, sum(len(c.captions) for c in clips))


def forms_of_verbs(
    tags: Iterable[Tags], vocabulary: Vocabulary, inherited: Mapping[str, Sequence[str]]
) -> dict[str, list[str]]:
    known = set(vocabulary.words)
    forms: dict[str, list[str]] = {}
    earlier = {(word, lemma) for lemma, words in inherited.items() for word in words}
    for word, lemma in sorted(earlier.union(*(each.verbs.items() for each in tags))):
        if word in known:
            forms.setdefault(lemma, []).append(word)
    return forms


def frequent(groups: Iterable[Iterable[str]], min_count: int) -> list[str]:
    """The commonest first, then in alphabetical order."""
    counts = Counter(chain.from_iterable(groups))
    return sorted((w for w in counts if counts[w] >= min_count), key=lambda w: (-counts[w], w))
