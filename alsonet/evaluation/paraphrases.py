"""METEOR's paraphrase table, cut down to the entries that some references can match.

Java takes ten seconds to load the whole table, and a dataset's tables all have the same references.
"""

import gzip
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from string import ascii_lowercase, digits

from platformdirs import user_cache_path
from pycocoevalcap.meteor import meteor

from alsonet.common.files import atomic, digest

WHOLE_TABLE = Path(meteor.__file__).parent / "data" / "paraphrase-en.gz"
MAX_WORDS = 1000  # references with more can match so much of the table that little is saved
MAX_JOINED = 12
VERSION = 1  # raise it whenever a change to our code changes a cut table
IGNORED = bytes(set(range(256)) - set(f"{ascii_lowercase}{digits} \n".encode()))


def paraphrase_table(references: Iterable[str]) -> Path:
    """A table that gives any captions the same METEOR against `references` as the whole one."""
    words = _possible_words(references)
    if len(words) > MAX_WORDS:
        return WHOLE_TABLE
    key = digest((), str(VERSION), *sorted(words))
    path = user_cache_path("alsonet").absolute() / "paraphrases" / f"{key}.gz"
    try:
        if not path.exists():
            with atomic(path) as scratch, gzip.open(scratch, "wb", compresslevel=1) as file:
                file.writelines(_entries_within({word.encode() for word in words}))
    except OSError:  # the cache cannot be written
        return WHOLE_TABLE
    return path


def _possible_words(references: Iterable[str]) -> set[str]:
    """METEOR splits `t-shirt` and joins `u.s.`, so each run of a word's parts counts as a word."""
    words = set()
    for token in {token for text in references for token in text.lower().split()}:
        parts = re.findall("[a-z0-9]+", token)
        for start in range(len(parts)):
            ends = range(start + 1, min(start + MAX_JOINED, len(parts)) + 1)
            words |= {"".join(parts[start:end]) for end in ends}
    return words


def _entries_within(words: set[bytes]) -> Iterator[bytes]:
    """An entry is three lines: a probability and two phrases. A reference must hold one."""
    with gzip.open(WHOLE_TABLE) as file:
        rest = b""
        while block := file.read(2**22):
            lines, plain = (
                text.split(b"\n")
                for text in (rest + block, (rest + block).translate(None, IGNORED))
            )
            end = (len(lines) - 1) // 3 * 3
            rest = b"\n".join(lines[end:])
            known = {
                each
                for each in {*plain[1:end:3], *plain[2:end:3]}
                if words.issuperset(each.split())
            }
            for first in range(0, end, 3):
                if plain[first + 1] in known or plain[first + 2] in known:
                    yield b"\n".join(lines[first : first + 3]) + b"\n"
