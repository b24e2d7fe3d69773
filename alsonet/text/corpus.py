"""Build a corpus. Everything that a model learns from comes from the training split alone."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain

from alsonet.common.errors import InputError
from alsonet.datasets.clip import Clip
from alsonet.store.corpus import Corpus, HeldOutClip, TrainingClip
from alsonet.store.vocabulary import UNK, Vocabulary
from alsonet.text.settings import CorpusSettings
from alsonet.text.tagging import Tags, tag
from alsonet.text.tokens import tokenise


def build_corpus(clips: Sequence[Clip], settings: CorpusSettings) -> Corpus:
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
    vocabulary = Vocabulary(frequent(train_captions, settings.min_word_count))
    if not vocabulary.words:
        raise InputError("params.yaml: no word is frequent enough; lower corpus.min_word_count")
    verbs = frequent((lemmas[name] for name in train), settings.min_verb_clips)
    if settings.verbs is not None:
        verbs = list(dict.fromkeys(verb.lower() for verb in settings.verbs))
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

    return Corpus(
        words=list(vocabulary.words),
        verbs=verbs,
        verb_forms=_verb_forms((tags[caption] for caption in train_captions), vocabulary),
        min_length=settings.min_length or min(settings.max_length, *map(len, train_captions)),
        max_length=settings.max_length,
        train={name: training_clip(name) for name in train},
        val=held_out("val"),
        test=held_out("test"),
    )


def _verb_forms(tags: Iterable[Tags], vocabulary: Vocabulary) -> dict[str, list[str]]:
    known = set(vocabulary.words)
    forms: dict[str, list[str]] = {}
    for word, lemma in sorted({pair for each in tags for pair in each.verbs.items()}):
        if word in known:
            forms.setdefault(lemma, []).append(word)
    return forms


def frequent(groups: Iterable[Iterable[str]], min_count: int) -> list[str]:
    """The commonest first, then in alphabetical order."""
    counts = Counter(chain.from_iterable(groups))
    return sorted((w for w in counts if counts[w] >= min_count), key=lambda w: (-counts[w], w))
