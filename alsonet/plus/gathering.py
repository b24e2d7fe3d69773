"""Gather the training captions for `alsonet-plus`: which are whole, and what each clip's mean."""

from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby

import numpy as np

from alsonet.data.clips import Clip
from alsonet.data.collections import chosen_clips, read_dataset
from alsonet.data.columns import Columns
from alsonet.data.copies import Prints, prints_to_keep, prints_to_seek, with_splits
from alsonet.data.sampling import most_varied
from alsonet.data.tagging import Tags, tag
from alsonet.data.tokens import PEOPLE, is_fragment, is_sentence, tokenise
from alsonet.features.backbones.text_tower import TextTower
from alsonet.features.text_features import Embed, Words, clip_vectors, frame_centre
from alsonet.plus.texts import ClipText, PlusSettings, Texts
from alsonet.store.corpus import Corpus
from alsonet.store.features import Features
from alsonet.store.learned import Learned
from alsonet.store.model_folder import TEXTS
from alsonet.store.workspace import Inventory, StartingPoint, Workspace

# They bound a model folder's size, and the time of a decoding.
MAX_CLIPS, MAX_CAPTIONS = 10_000, 200_000
MAX_NOUNS = 2_500  # that the text tower embeds, which takes most of a minute
EARLIER = "an earlier model"
MIN_SHARE = 0.25  # of captions that must pass a test of grammar, for it to be applied
LENT_SHARE = 0.6  # the same of a collection; COCO's best captions often have no verb
CROWD = 5  # captions of a clip, from which on the test of grammar may leave some out


def make_texts(space: Workspace) -> None:
    """The step `texts`."""
    columns = Columns.load(space.settings("columns"))
    extra_text = PlusSettings.load(space.settings("plus")).extra_text
    corpus, inventory = Corpus.load(space.corpus), Inventory.load(space.inventory)
    clips = with_splits(read_dataset(space.data, columns).clips, inventory.moved)
    tower = TextTower.of(Features.load(space.features).recipes.get("appearance"))
    embed, longest = partial(tower.embed, cache=space.cache) if tower else None, corpus.max_length
    texts = gather_texts(clips, corpus.train, longest, embed, extra_text, inventory.prints)
    has_extra = tower is not None and extra_text
    offered = [c for c in clips if c.name in corpus.train or (has_extra and c.split == "train")]
    notes = left_out_notes(texts, offered, longest)
    if embed and extra_text and not texts.sources and (lent := chosen_clips(space.data)):
        borrowed = gather_texts(lent, (), longest, embed)
        texts = with_inherited(texts, borrowed, longest, clips, inventory.prints)
    start = StartingPoint.load(space.start).folder
    if start and (start / TEXTS).exists() and extra_text:
        texts = with_inherited(texts, Texts.load(start / TEXTS), longest, clips, inventory.prints)
    if tower and embed:
        (centre, artefacts), nouns = (
            frame_centre(tower.recipe, texts.vectors),
            noun_vectors(texts, embed),
        )
        texts = replace(texts, frame_centre=centre, nouns=nouns, artefacts=artefacts)
    notes += [f"{count:,} of them are from {source}" for source, count in texts.sources.items()]
    texts.save(space.texts)
    how = f"{texts.extra_clips} of them with no input" if tower else "with no text tower"
    print(
        f"{space.name}: the captions of {len(texts.clips)} training clips, {how}",
        *notes,
        sep="\n  ",
    )


def noun_vectors(texts: Texts, embed: Embed) -> dict[str, np.ndarray]:
    """The commonest nouns of its own clips, and of the others unless it has inherited theirs."""
    nouns = dict(texts.nouns)
    own = [clip for clip in texts.clips if not clip.source]
    for clips in (own, *[texts.clips[len(own) :]] * (not nouns)):
        words = (word for clip in clips for word, kind in clip.tagged_words() if kind == "NN")
        commonest = Counter(word for word in words if word not in PEOPLE).most_common(MAX_NOUNS)
        if new := [word for word, _ in commonest if word not in nouns]:
            vectors = embed([f"a photo of a {word}." for word in new]).astype(np.float16)
            nouns |= zip(new, vectors, strict=True)
    used = {word for clip in texts.clips for caption in clip.captions for word in caption.split()}
    return {word: vector for word, vector in nouns.items() if word in used}


def gather_texts(
    clips: Sequence[Clip],
    with_input: Container[str],
    max_length: int,
    embed: Embed | None,
    extra_text: bool = True,
    prints: Prints | None = None,
) -> Texts:
    """Only training clips count. One with no input can be matched only through `embed`."""
    training = [c for c in clips if c.split == "train" and any(map(tokenise, c.captions))]
    own = [clip for clip in training if clip.name in with_input]
    extra = [c for c in training if c.name not in with_input] if embed and extra_text else []
    kept = _within_limits(own, extra)
    # What a person wrote of a clip replaces what a model had drafted.
    captions = {clip.name: _words(clip.corrected) or _words(clip.captions) for clip in kept}
    whole: set[Words] = set()
    tags: dict[Words, Tags] = {}
    for source, alike in groupby(kept, lambda clip: clip.source):  # each has its own style
        tags |= (own_tags := tag(words for clip in alike for words in captions[clip.name]))
        whole |= _fit_to_write(own_tags, max_length, bool(source))

    def clip_text(clip: Clip) -> ClipText:
        found = captions[clip.name]
        is_trusted = len(found) < CROWD or bool(clip.corrected) or whole.isdisjoint(found)
        is_trusted &= not (clip.source and len(found) > 1)  # a crowd's, of which there are plenty
        trusted = [n for n, words in enumerate(found) if is_trusted and len(words) <= max_length]
        return ClipText(
            name=clip.name,
            has_input=clip.name in with_input,
            captions=[" ".join(words[:max_length]) for words in found],
            classes=[
                " ".join(tags[words].classes[:max_length])
                if words in whole or (is_trusted and len(words) <= max_length)
                else None
                for words in found
            ],
            prints=prints_to_keep(clip, prints or {}),
            trusted=trusted,
            is_drafted=len(clip.drafted_by) == len(clip.captions),
            source=clip.source,
        )

    texts = list(map(clip_text, kept))
    if embed is None:
        return Texts(texts, np.zeros((len(texts), 0)))
    return Texts(texts, clip_vectors(captions, embed, [clip.source for clip in kept]))


def _words(captions: Iterable[str]) -> list[Words]:
    return list(filter(None, map(tokenise, captions)))


def _within_limits(own: Sequence[Clip], extra: Sequence[Clip]) -> list[Clip]:
    """Clips with an input come first. Of each kind, the corrected ones and then the most varied."""
    captions_a_clip = np.mean([len(clip.captions) for clip in (*own, *extra)])
    room = max(1, min(MAX_CLIPS, int(MAX_CAPTIONS / captions_a_clip)))
    kept: set[str] = set()
    for clips in (own, extra):
        for is_corrected in (True, False):
            alike = [clip for clip in clips if bool(clip.corrected) == is_corrected]
            places = most_varied([clip.captions for clip in alike], room - len(kept))
            kept.update(alike[place].name for place in places)
    return [clip for clip in (*own, *extra) if clip.name in kept]


def _fit_to_write(tags: Mapping[Words, Tags], max_length: int, is_lent: bool) -> set[Words]:
    """The whole ones. If captions are not meant as sentences, their style is kept."""
    uncut = [words for words in tags if len(words) <= max_length]
    choices = (
        [words for words in uncut if is_sentence(words, tags[words].classes)],
        [words for words in uncut if not is_fragment(words, tags[words].classes)],
    )
    if is_lent and len(choices[0]) < LENT_SHARE * len(tags):
        return set(uncut)
    return set(next((each for each in choices if len(each) >= MIN_SHARE * len(tags)), tags))


def with_inherited(
    own: Texts,
    earlier: Texts,
    max_length: int,
    clips: Iterable[Clip] = (),
    prints: Prints | None = None,
) -> Texts:
    """Add an earlier model's clips as extra text, as far as the limits leave room.

    Any that is among `clips`, this dataset's, is left out: a training clip has its own captions,
    which may be corrected ones, and nothing may be learned from the others.
    """
    width, captions = own.vectors.shape[1], sum(len(clip.captions) for clip in own.clips)
    if not width or earlier.vectors.shape[1] != width:
        return own
    here = Learned.of(each for clip in clips for each in prints_to_seek(clip, prints or {}))
    if (
        own.clips and not own.own_clips
    ):  # its collections have inputs, and nothing of its own may follow them
        earlier = replace(
            earlier,
            clips=[c.model_copy(update={"source": c.source or EARLIER}) for c in earlier.clips],
        )
    said = {tuple(clip.captions) for clip in own.clips}
    numbers = [
        number
        for number, clip in enumerate(earlier.clips)
        if tuple(clip.captions) not in said and not here.knows(clip.prints)
    ]
    captions_a_clip = np.mean([len(clip.captions) for clip in earlier.clips])
    room = min(MAX_CLIPS - len(own.clips), int((MAX_CAPTIONS - captions) / captions_a_clip))
    numbers = [numbers[n] for n in most_varied([earlier.clips[n].captions for n in numbers], room)]
    extra = [_as_extra(earlier.clips[number], max_length) for number in numbers]
    both, vectors = [*own.clips, *extra], np.concatenate([own.vectors, earlier.vectors[numbers]])
    order = sorted(range(len(both)), key=lambda n: (not both[n].has_input, bool(both[n].source)))
    return Texts([both[n] for n in order], vectors[order], nouns=earlier.nouns)


def _as_extra(clip: ClipText, max_length: int) -> ClipText:
    classes = [tags if tags and len(tags.split()) <= max_length else None for tags in clip.classes]
    return ClipText(
        has_input=False,
        captions=[" ".join(caption.split()[:max_length]) for caption in clip.captions],
        classes=classes,
        prints=clip.prints,
        trusted=[number for number in clip.trusted if classes[number]],
        source=clip.source,
    )


def left_out_notes(texts: Texts, clips: Sequence[Clip], max_length: int) -> list[str]:
    """What `texts` lacks of the training clips that it could have used, and why."""
    by_name, long, barred = {clip.name: clip for clip in clips}, 0, 0
    for text in (text for text in texts.clips if text.name in by_name):
        found = _words(by_name[text.name].corrected) or _words(by_name[text.name].captions)
        for words, classes in zip(found, text.classes, strict=True):
            long += classes is None and len(words) > max_length
            barred += classes is None and len(words) <= max_length
    counts = {
        f"caption(s) are longer than corpus.max_length, {max_length} words": long,
        "caption(s) are no whole sentence, and their clips have others that are": barred,
    }
    notes = [
        f"{count:,} {why}, so they are never written" for why, count in counts.items() if count
    ]
    if thinned := len(by_name.keys() - {text.name for text in texts.clips}):
        notes.append(
            f"{thinned:,} clip(s) are left out, because it holds at most {MAX_CLIPS:,} clips and"
            f" {MAX_CAPTIONS:,} captions; the corrected and the most varied are kept"
        )
    return notes
