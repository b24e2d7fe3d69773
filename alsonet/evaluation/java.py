"""pycocoevalcap's two Java programs, run without its wrappers, and METEOR's paraphrases cut short.

The stock wrappers write into their install folder, depend on Java's locale, hang after an error,
and let one line break shift every later reference to another clip.

Java takes ten seconds to load the whole table, and a dataset's tables all have the same references.
"""

import gzip
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from string import ascii_lowercase, digits
from typing import IO

import numpy as np
from platformdirs import user_cache_path
from pycocoevalcap.meteor import meteor
from pycocoevalcap.tokenizer import ptbtokenizer

from alsonet.common.errors import InputError
from alsonet.common.files import atomic, digest

LOCALE = {"language": "en", "country": "US", "language.format": "en", "country.format": "US"}
JAVA_OPTIONS = ["-Xmx2G", "-Dfile.encoding=UTF-8", *(f"-Duser.{k}={v}" for k, v in LOCALE.items())]
QUICK_START = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]  # its better compiler pays only later
FEW_LINES = 5_000
NO_WORDS = "xxemptyxx"  # METEOR would take the last reference for an empty caption

WHOLE_TABLE = Path(meteor.__file__).parent / "data" / "paraphrase-en.gz"
MAX_WORDS = 1000  # references with more can match so much of the table that little is saved
MAX_JOINED = 12
VERSION = 1  # raise it whenever a change to our code changes a cut table
IGNORED = bytes(set(range(256)) - set(f"{ascii_lowercase}{digits} \n".encode()))


def find_java() -> str | None:
    beside_python = Path(sys.executable).parent
    return shutil.which("java", path=f"{os.environ.get('PATH', '')}{os.pathsep}{beside_python}")


def require_java() -> str:
    if (java := find_java()) is None:
        raise InputError("java: not found, and scoring needs it; install Java, or run `make setup`")
    return java


def ptb_tokenise(captions: Sequence[str]) -> list[str]:
    """Lower case, split by Stanford's tokeniser, and without punctuation."""
    distinct = list(dict.fromkeys(captions))
    printable = ("".join(c if c.isprintable() else " " for c in caption) for caption in distinct)
    # A marker at both ends keeps a rule of the tokeniser from reaching across lines.
    text = "".join(f"x {line} x\n" for line in printable)
    program = ["edu.stanford.nlp.process.PTBTokenizer", "-preserveLines", "-lowerCase"]
    arguments = ["-cp", ptbtokenizer.STANFORD_CORENLP_3_4_1_JAR, *program]
    with _java(arguments, Path(ptbtokenizer.__file__).parent, len(distinct)) as process:
        lines = process.communicate(text)[0].removesuffix("\n").split("\n")
        if process.returncode or len(lines) != len(distinct):
            raise _JavaFailedError
    words = (
        [word for word in line.split(" ")[1:-1] if word not in ptbtokenizer.PUNCTUATIONS]
        for line in lines
    )
    tokenised = dict(zip(distinct, map(" ".join, words), strict=True))
    return [tokenised[caption] for caption in captions]


def meteor_scores(
    systems: Sequence[Sequence[str]], references: Sequence[Sequence[str]]
) -> list[tuple[float, np.ndarray]]:
    """Each system's METEOR from 0 to 1, and its clips' counts. Java starts once."""
    arguments = ["-jar", meteor.METEOR_JAR, "-", "-", "-stdio", "-l", "en", "-norm"]
    arguments += ["-a", str(paraphrase_table(text for texts in references for text in texts))]
    statistics: dict[tuple[int, str], str] = {}
    scores, lines = [], sum(map(len, references)) * len(systems)
    with _java(arguments, Path(meteor.__file__).parent, lines) as process:

        def ask(fields: Sequence[str], answers: int = 1) -> str:
            assert process.stdin and process.stdout
            line = " ||| ".join(field.replace("|", " ").strip() or NO_WORDS for field in fields)
            print(line, file=process.stdin, flush=True)
            last = [process.stdout.readline() for _ in range(answers)][-1]
            if not last:
                raise _JavaFailedError
            return last.strip()

        for captions in systems:
            for clip, caption in enumerate(captions):
                if (clip, caption) not in statistics:
                    statistics[clip, caption] = ask(["SCORE", *references[clip], caption])
            fields = ["EVAL", *(statistics[key] for key in enumerate(captions))]
            scores.append((float(ask(fields, answers=len(captions) + 1)), _counts(fields[1:])))
    return scores


def _counts(statistics: Sequence[str]) -> np.ndarray:
    """In METEOR's sums, a caption that matches a whole reference in one piece adds no chunk."""
    counts = np.array([line.split() for line in statistics], float)
    counts[(counts[:, 21:23] == counts[:, 0:2]).all(1) & (counts[:, 20] == 1), 20] = 0
    return counts


class _JavaFailedError(Exception):
    pass


@contextmanager
def _java(arguments: Sequence[str], folder: Path, lines: int) -> Iterator["subprocess.Popen[str]"]:
    java = require_java()
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        process = subprocess.Popen(
            [java, *JAVA_OPTIONS, *QUICK_START * (lines < FEW_LINES), *arguments],
            cwd=folder,
            env={k: v for k, v in os.environ.items() if k != "_JAVA_OPTIONS"},  # it outranks ours
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            encoding="utf-8",
        )
        try:
            yield process
        except (_JavaFailedError, BrokenPipeError):
            raise InputError(f"{java}: failed while scoring ({_first_line_of(log)})") from None
        finally:
            process.kill()
            with suppress(OSError, ValueError):
                process.communicate()


def _first_line_of(log: IO[str]) -> str:
    log.seek(0)
    return log.readline().strip() or "it gave no reason"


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
