"""pycocoevalcap's two Java programs, run without its wrappers.

The stock wrappers write into their install folder, depend on Java's locale, hang after an error,
and let one line break shift every later reference to another clip.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

import numpy as np
from pycocoevalcap.meteor import meteor
from pycocoevalcap.tokenizer import ptbtokenizer

from alsonet.common.errors import InputError
from alsonet.evaluation.paraphrases import paraphrase_table

LOCALE = {"language": "en", "country": "US", "language.format": "en", "country.format": "US"}
JAVA_OPTIONS = ["-Xmx2G", "-Dfile.encoding=UTF-8", *(f"-Duser.{k}={v}" for k, v in LOCALE.items())]
NO_WORDS = "xxemptyxx"  # METEOR would take the last reference for an empty caption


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
    with _java(arguments, Path(ptbtokenizer.__file__).parent) as process:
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
    scores = []
    with _java(arguments, Path(meteor.__file__).parent) as process:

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
def _java(arguments: Sequence[str], folder: Path) -> Iterator["subprocess.Popen[str]"]:
    java = require_java()
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        process = subprocess.Popen(
            [java, *JAVA_OPTIONS, *arguments],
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
