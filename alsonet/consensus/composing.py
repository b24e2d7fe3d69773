"""`consensus` with a phrasebook: choose among whole sentences, recalled or newly written."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from torch import Tensor

from alsonet.consensus.decoder import best_distinct, one_word_swaps, without_repeats, write_ranked
from alsonet.consensus.grammar import DETERMINER, VERB
from alsonet.consensus.grounding import is_doubtful
from alsonet.consensus.ngrams import Agreement, trimmed
from alsonet.consensus.phrasebook import Phrasebook
from alsonet.decoding.settings import DecodeSettings
from alsonet.decoding.steering import Steering
from alsonet.model.parallel import Draft, likeliest_lengths, teacher_log_probs
from alsonet.model.passes import Encode, Passes
from alsonet.model.settings import Architecture
from alsonet.store.vocabulary import EOS, PAD, UNK

RECALLED, RECALLED_IF_CHECKED = 12, 24  # training sentences a clip; more where words are checked
UNKNOWN_LOG_PROB = -5.0  # of a word that the teacher has never seen

Forms = Sequence[Sequence[int]]  # each chosen verb's


@dataclass
class Choice(Draft):
    agreement: np.ndarray  # [clips]
    ranked: np.ndarray  # [clips, candidates, positions]: the winner first; some may repeat
    is_doubtful: list[bool]  # [clips]


def compose(
    passes: Passes,
    book: Phrasebook,
    shape: Architecture,
    streams: Sequence[Tensor],
    settings: DecodeSettings,
    min_length: int,
    steering: Steering | None = None,
) -> tuple[Draft, Choice]:
    """Each clip's likeliest template, and its caption, with the teacher's probabilities."""
    encode = Encode(steering.network, steering.raised) if steering else passes.encode
    *memory, length_logits = encode(*streams)
    lengths = likeliest_lengths(length_logits, settings.candidates, min_length)
    template, ranked = write_ranked(passes, memory, lengths, steering)
    verbs = [verb.forms for verb in steering.verbs] if steering else []

    shortlists, judges = [], list(book.judges(streams[: len(shape.streams)]))
    for clip, (agreement, among) in enumerate(judges):
        own = Draft(*(part[clip, ..., : settings.alternatives] for part in vars(ranked).values()))
        written = without_repeats(one_word_swaps(own)[0]).tokens
        among = None if verbs else among
        shortlists.append(_shortlist(book, agreement, written, verbs, among, settings.candidates))
    sentences, agreements = map(np.stack, zip(*shortlists, strict=True))

    log_probs, fluency = _read_by_teacher(passes, streams, sentences, shape.vocabulary_size)
    trust = book.borrowed.trust_in_teacher if book.borrowed else 1
    order = np.argsort(-agreements - trust * settings.teacher_weight * fluency, kind="stable")
    clips = np.arange(len(sentences))
    best = clips, order[:, 0]
    doubts = [is_doubtful(a.chances, s) for (a, _), s in zip(judges, sentences[best], strict=True)]
    return (
        Draft(template.tokens[:, 0], template.log_probs[:, 0]),
        Choice(
            sentences[best],
            log_probs[best],
            agreements[best],
            sentences[clips[:, None], order],
            doubts,
        ),
    )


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


def _read_by_teacher(
    passes: Passes, streams: Sequence[Tensor], sentences: np.ndarray, known_tokens: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each word's log-probability, and their mean, in which the caption's end counts too."""
    lengths = (sentences != PAD).sum(-1)
    ended = np.pad(sentences, ((0, 0), (0, 0), (0, 1)))[..., : lengths.max() + 1]
    np.put_along_axis(ended, lengths[..., None], EOS, axis=-1)
    unknown = ended >= known_tokens
    log_probs = teacher_log_probs(passes, streams, np.where(unknown, UNK, ended))
    log_probs[unknown] = UNKNOWN_LOG_PROB
    return log_probs, log_probs.sum(-1) / (lengths + 1)
