"""The decoder `consensus`: `npd`'s passes, and a choice among candidates by their agreement.

With a phrasebook, the candidates are whole sentences, recalled or newly written.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from alsonet.decoding.generator import Caption, Decoders, Generator
from alsonet.decoding.npd import likeliest_lengths, write_template
from alsonet.decoding.passes import Clips, Draft, predict_at, teacher_log_probs
from alsonet.decoding.settings import DecodeSettings
from alsonet.decoding.verbs import ChosenVerb, pin_verbs
from alsonet.plus.grammar import DETERMINER, VERB
from alsonet.plus.grounding import is_doubtful
from alsonet.plus.neighbours import Neighbours
from alsonet.plus.ngrams import Agreement, trimmed
from alsonet.plus.phrasebook import Phrasebook
from alsonet.store.corpus import EOS, PAD, UNK
from alsonet.store.recipes import CATEGORY

RECALLED, RECALLED_IF_CHECKED = 12, 24  # training sentences a clip; more where words are checked
RUNNERS_UP = 4
UNKNOWN_LOG_PROB = -5.0  # of a word that the teacher has never seen

Forms = Sequence[Sequence[int]]  # each chosen verb's


def plus_decoders(neighbours: Neighbours, book: Phrasebook | None) -> Decoders:
    if book:
        return {"consensus": partial(consensus_with_phrasebook, book)}
    return {"consensus": partial(consensus_with_neighbours, neighbours)}


def consensus_with_phrasebook(
    book: Phrasebook,
    generator: Generator,
    clips: Clips,
    verbs: Sequence[ChosenVerb],
    record: bool,
) -> list[Caption]:
    """Each clip's caption, with the teacher's probabilities. Its template is the likeliest one."""
    settings = generator.settings
    template, by_clip = write_ranked(clips, settings, verbs)
    forms = [verb.forms for verb in verbs]
    shortlists, judges = [], list(book.judges(_pictures(clips)))
    for own, (agreement, among) in zip(by_clip, judges, strict=True):
        written = without_repeats(one_word_swaps(own)[0]).tokens
        among = None if forms else among
        shortlists.append(_shortlist(book, agreement, written, forms, among, settings.candidates))
    sentences, agreements = map(np.stack, zip(*shortlists, strict=True))
    log_probs, fluency = _read_by_teacher(clips, sentences)
    trust = book.borrowed.trust_in_teacher if book.borrowed else 1
    order = np.argsort(-agreements - trust * settings.teacher_weight * fluency, kind="stable")
    best = np.arange(len(sentences)), order[:, 0]
    drafts = [Draft(template.tokens[:, 0], template.log_probs[:, 0])] if record else []
    captions = generator.captions([*drafts, Draft(sentences[best], log_probs[best])])
    for clip, (agreement, _) in enumerate(judges):
        ranked = sentences[clip, order[clip]]
        texts = dict.fromkeys(" ".join(book.vocabulary.decode(each)) for each in ranked.tolist())
        captions[clip] = replace(
            captions[clip],
            expected_cider=book.cider_scale * max(0.0, float(agreements[best][clip])),
            runners_up=tuple(texts)[1 : 1 + RUNNERS_UP],
            is_doubtful=is_doubtful(agreement.chances, ranked[0]),
        )
    return captions


def consensus_with_neighbours(
    neighbours: Neighbours,
    generator: Generator,
    clips: Clips,
    verbs: Sequence[ChosenVerb],
    record: bool,
) -> list[Caption]:
    """Without a phrasebook, the network's own captions are the only candidates."""
    settings = generator.settings
    template, by_clip = write_ranked(clips, settings, verbs)
    shortlists, sources, scores = [], [], []
    for own, clip_weights in zip(by_clip, neighbours.clip_weights(_pictures(clips)), strict=True):
        variants, source = one_word_swaps(own)
        score = settings.fluency * variants.log_probs.sum(-1) / variants.lengths
        variants = without_repeats(variants)
        score = score + neighbours.table.agreement(variants.tokens, clip_weights)
        best = best_distinct(variants.tokens, score, settings.candidates)
        shortlists.append((variants.tokens[best], variants.log_probs[best]))
        sources.append(source[best])
        scores.append(score[best])
    tokens, log_probs = map(np.stack, zip(*shortlists, strict=True))
    _, fluency = _read_by_teacher(clips, tokens)
    winners = np.arange(len(tokens)), (scores + settings.fluency * fluency).argmax(-1)
    origins = winners[0], np.stack(sources)[winners]
    drafts = [Draft(template.tokens[origins], template.log_probs[origins])] if record else []
    return generator.captions([*drafts, Draft(tokens[winners], log_probs[winners])])


def write_ranked(
    clips: Clips, settings: DecodeSettings, verbs: Sequence[ChosenVerb]
) -> tuple[Draft, list[Draft]]:
    """`npd`'s templates; and for each clip, a place's likeliest words in the pass that fills it."""
    lengths = likeliest_lengths(clips, settings.candidates, len(verbs))
    template, words = write_template(clips, lengths, ranked=True)
    if verbs:
        pinned = pin_verbs(clips, template, verbs)
        words.tokens[pinned] = PAD
        words.tokens[pinned, 0] = template.tokens[pinned]
        words.log_probs[pinned, 0] = template.log_probs[pinned]
    if (gaps := template.masked).any():
        found, log_probs, _ = predict_at(clips, template.tokens, gaps, ranked=True)
        words.tokens[gaps], words.log_probs[gaps] = found[gaps], log_probs[gaps]
    kept = (part[..., : settings.alternatives] for part in (words.tokens, words.log_probs))
    return template, list(map(Draft, *kept))


def _pictures(clips: Clips) -> list[np.ndarray]:
    return [each for name, each in clips.streams.items() if name != CATEGORY]


def _shortlist(
    book: Phrasebook,
    agreement: Agreement,
    written: np.ndarray,
    verbs: Forms,
    among: np.ndarray | None,
    count: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Of the candidates with the fewest faults: the best of all, then the network's own best.

    With `among`, which are the sentences that name nobody, no candidate names anyone.
    """
    recalled = book.recall(agreement, RECALLED_IF_CHECKED if book.grounding else RECALLED, among)
    if among is not None:
        written = written[~np.isin(written, book.people).any(-1)]
    written = np.pad(written, ((0, 0), (0, recalled.shape[1] - written.shape[1])))
    others = [recalled]
    if verbs:
        others += [book.recall(agreement, RECALLED, book.containing(verbs))]
        others += [
            spliced(np.concatenate(others), book.grammar.kinds),
            _with_verb(book, recalled, verbs[0]),
        ]
    else:
        others += [spliced(recalled, book.grammar.kinds)]
    sentences = np.concatenate([written, *others])
    numbers = np.arange(len(sentences))
    for forms in verbs:  # the network's always have them
        numbers = numbers[np.isin(sentences[numbers], forms).any(-1)]
    faults = book.grammar.faults(trimmed(sentences[numbers]))
    numbers = numbers[faults == faults.min()]
    sentences, is_own = sentences[numbers], numbers < len(written)
    agreements = agreement(sentences)
    best = best_distinct(sentences, agreements, count)
    own = best_distinct(sentences, np.where(is_own, agreements, -np.inf), count)
    kept = np.concatenate([best, own])
    return sentences[kept], agreements[kept]


def spliced(sentences: np.ndarray, kinds: np.ndarray) -> np.ndarray:
    """Each one's beginning with another's end, joined at a word that they share.

    That word is no article, and is on the same side of the first verb in both.
    """
    words, width = trimmed(sentences), sentences.shape[1]
    is_verb = kinds[words] == VERB
    joints = 2 * words + (is_verb.cumsum(-1) > is_verb)
    usable = (words != PAD) & (kinds[words] != DETERMINER)
    first, here, second, there = np.nonzero((joints[..., None, None] == joints) & usable)
    places = np.arange(width + 1)
    source = np.minimum(places + (there - here)[:, None], width)
    padded = np.pad(sentences, ((0, 0), (0, 1)))
    joined = np.where(places < here[:, None], padded[first], padded[second[:, None], source])
    return np.asarray(joined[(first != second) & (joined[:, -1] == PAD), :-1])


def _with_verb(book: Phrasebook, sentences: np.ndarray, forms: Sequence[int]) -> np.ndarray:
    """Each with one of its verbs replaced by each of `forms`."""
    rows, places = np.nonzero(book.grammar.kinds[sentences] == VERB)
    changed = np.repeat(sentences[rows], len(forms), axis=0)
    changed[np.arange(len(changed)), np.repeat(places, len(forms))] = np.tile(forms, len(rows))
    return changed


def _read_by_teacher(clips: Clips, sentences: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each word's log-probability, and their mean, in which the caption's end counts too."""
    lengths = (sentences != PAD).sum(-1)
    ended = np.pad(sentences, ((0, 0), (0, 0), (0, 1)))[..., : lengths.max() + 1]
    np.put_along_axis(ended, lengths[..., None], EOS, axis=-1)
    unknown = ended >= clips.passes.architecture.vocabulary_size
    log_probs = teacher_log_probs(clips, np.where(unknown, UNK, ended))
    log_probs[unknown] = UNKNOWN_LOG_PROB
    return log_probs, log_probs.sum(-1) / (lengths + 1)


def one_word_swaps(ranked: Draft) -> tuple[Draft, np.ndarray]:
    """Each candidate, then each with one word swapped for a runner-up; and which each came from.

    `ranked` is [candidates, positions, ranks], with `<pad>` where there is no such word.
    """
    source, position, rank = np.nonzero(ranked.tokens[..., 1:] != PAD)
    sources = np.concatenate([np.arange(len(ranked.tokens)), source])
    swapped = len(ranked.tokens) + np.arange(len(source)), position
    variants = Draft(ranked.tokens[sources, :, 0], ranked.log_probs[sources, :, 0])
    variants.tokens[swapped] = ranked.tokens[source, position, rank + 1]
    variants.log_probs[swapped] = ranked.log_probs[source, position, rank + 1]
    return variants, sources


def without_repeats(draft: Draft) -> Draft:
    """Drop each word that repeats the one before it. [captions, positions]."""
    kept = draft.tokens != PAD
    kept[:, 1:] &= draft.tokens[:, 1:] != draft.tokens[:, :-1]
    front = np.arange(kept.shape[1]) < kept.sum(-1, keepdims=True)
    shorter = Draft(np.zeros_like(draft.tokens), np.zeros_like(draft.log_probs))
    shorter.tokens[front], shorter.log_probs[front] = draft.tokens[kept], draft.log_probs[kept]
    return shorter


def best_distinct(tokens: np.ndarray, scores: np.ndarray, count: int) -> np.ndarray:
    """The rows of the `count` best captions. If fewer than that differ, they are repeated."""
    rows: dict[bytes, int] = {}
    for row in np.argsort(-scores, kind="stable"):
        rows.setdefault(tokens[row].tobytes(), row)
        if len(rows) == count:
            break
    return np.resize(list(rows.values()), count)
