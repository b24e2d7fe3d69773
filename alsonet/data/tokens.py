"""Split a caption into the model's words, and tell a whole sentence from a fragment."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import pairwise

WORD = re.compile(r"\w+(?:['-]\w+)*")
WORD_OR_MARK = re.compile(rf"{WORD.pattern}|\S")

# Articles, prepositions, conjunctions and auxiliaries. "Up" or "around" can end a sentence.
UNFINISHED = frozenset(
    "a an the his its their"  # noqa: SIM905
    " about against at between by during for from in into near of on onto to toward towards with"
    " and as because but if or while when who which"
    " am is are was were be been being has have had does can could will would".split()
)
FINITE_VERBS = frozenset({"VBZ", "VBP", "VBD", "MD"})
NEEDS_AN_ARTICLE = frozenset({"man", "woman", "boy", "girl", "person", "guy", "lady"})
CLAUSE_OPENERS = frozenset(
    "after as because before but so that then when which while who".split()  # noqa: SIM905
)
CLAUSE_WORDS, PHRASE_WORDS = 4, 7  # the fewest words before a cut at a clause, and at a preposition
PEOPLE = frozenset(
    "person people persons man men woman women boy boys girl girls guy guys lady ladies child"  # noqa: SIM905
    " children kid kids baby toddler teenager adult adults someone somebody individual couple"
    " family crowd he she his her him chef player players singer reporter worker students".split()
)
# "A man and a woman is", as tags.
TWO_SUBJECTS_ONE_VERB = re.compile(r"((DT|JJ|CD) )*(NN\w* )+CC ((DT|JJ|CD|PRP\$) )*(NN\w* )+VBZ")


def tokenise(caption: str) -> tuple[str, ...]:
    """Lower case, without punctuation. "man's" and "t-shirt" stay whole."""
    return tuple(WORD.findall(_normalise(caption)))


def tokenise_with_punctuation(sentence: str) -> tuple[str, ...]:
    return tuple(WORD_OR_MARK.findall(_normalise(sentence)))


def _normalise(text: str) -> str:
    lower = unicodedata.normalize("NFKC", text).lower()
    return lower.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")


def is_fragment(words: Sequence[str], classes: Sequence[str]) -> bool:
    """It ends in mid-air, has no verb, or repeats a phrase. `classes` are Penn Treebank tags."""
    pairs = [pair for pair in pairwise(words) if not UNFINISHED.issuperset(pair)]
    return (
        not any(each.startswith("VB") for each in classes)
        or words[-1] in UNFINISHED
        or len(set(pairs)) < len(pairs)
        or any(first == second for first, second in pairwise(words))
    )


def is_sentence(words: Sequence[str], classes: Sequence[str]) -> bool:
    """Stricter than not being a fragment: "a cat playing" and "a man is ride" are not."""
    slips = (
        (word in ("is", "are") and following in ("VB", "VBP", "VBZ"))
        or (word in ("a", "an") and following in ("NNS", "CD"))
        or (own, after) in (("NNS", "is"), ("NNS", "was"))
        for (word, after), (own, following) in zip(pairwise(words), pairwise(classes), strict=True)
    )
    return not (
        is_fragment(words, classes)
        or FINITE_VERBS.isdisjoint(classes)
        or words[0] in NEEDS_AN_ARTICLE
        or TWO_SUBJECTS_ONE_VERB.match(" ".join(classes))
        or any(slips)
    )


def first_clause(words: Sequence[str], classes: Sequence[str]) -> Sequence[str]:
    """Up to the first place after a verb at which the sentence could have ended."""
    kinds = [each[:2] for each in classes]
    for place in range(CLAUSE_WORDS, len(words) - 1):
        word, before = words[place], kinds[place - 1]
        joins_things = {before, kinds[place + 1]} <= {"NN", "JJ"}
        opens_clause = word in CLAUSE_OPENERS or (word == "and" and not joins_things)
        opens_phrase = kinds[place] in ("IN", "TO") and word != "of" and before == "NN"
        may_end = before in ("NN", "VB", "RB", "RP", "PR") and words[place - 1] not in UNFINISHED
        is_joint = opens_clause or (opens_phrase and place >= PHRASE_WORDS)
        if is_joint and may_end and "VB" in kinds[:place]:
            return words[:place]
    return words
