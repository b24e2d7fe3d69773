"""Score the ways to start with few captions or none, on a dataset's test clips.

Usage: python -m studies.starting DATASET TRIAL...

The general models learn from the collections in data/sentences, of which MSVD's is named `msvd`.
A trial that was stopped goes on where it was. Each is added to metrics/DATASET/starting.json.
"""

import json
import re
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from string import digits
from typing import Any

import numpy as np
from platformdirs import user_cache_path

from alsonet.build.general import train_general
from alsonet.build.train import Kind, train
from alsonet.captioning.captioner import Captioner
from alsonet.common.errors import InputError
from alsonet.common.files import atomic, digest, write_json
from alsonet.data.annotations import read_annotations
from alsonet.data.clips import Clip
from alsonet.data.name_matching import clip_sources, dataset_sources
from alsonet.data.sampling import evenly_spaced
from alsonet.data.tokens import tokenise
from alsonet.evaluation.intervals import intervals
from alsonet.evaluation.scores import score_systems
from alsonet.evaluation.statistics import originality, reading_statistics
from alsonet.features.computed import compute_streams
from alsonet.pipeline.paths import Paths, run, write_csv
from alsonet.video.reading import Part
from studies.recorded import add_rows
from studies.things import named_things

SENTENCES, WORK, MSVD = Path("data/sentences"), Path("work/.starting"), "msvd"
NO_MSVD, DRAFTER = "general-no-msvd", "drafter"
NAMED = ("general", NO_MSVD, "text", "plus", "distilled", DRAFTER)
COUNTED = re.compile(r"([1-9]\d*)(-on-general|-drafts)?")  # trials on so many clips
# By the trial's name without its count.
BASELINES = {
    "distilled": "plus",
    "text": "plus",
    "-on-general": NO_MSVD,
    "-drafts": DRAFTER,
}

Captions = dict[str, str]  # by clip


class Trials:
    def __init__(self, dataset: str, settings: Mapping[str, Any] | None = None) -> None:
        self._data, self._work, self._settings = Paths(dataset).data, WORK / dataset, settings or {}
        clips = read_annotations(self._data).clips
        self._videos = clip_sources(clips, dataset_sources(self._data, clips))
        self._clips = [clip for clip in clips if clip.name in self._videos]
        self.references = {c.name: c.references for c in self._clips if c.split == "test"}

    def captions(self, trial: str) -> Captions:
        if trial == DRAFTER:
            drafts = read_annotations(self._drafted(trial, self.references, "--captions", "1"))
            found = {clip.name: clip.captions[0] for clip in drafts.clips}
            return {clip: found.get(clip, "") for clip in self.references}
        captioner, videos = self._model(trial), {c: self._videos[c] for c in self.references}
        cache = user_cache_path("alsonet") / "features"
        _, files, failures = compute_streams(captioner.recipes, videos, cache)
        if failures:
            raise next(iter(failures.values()))
        clips = ({stream: np.load(files[stream][clip]) for stream in files} for clip in videos)
        captions = (result.caption for result in captioner.caption_features(clips))
        return dict(zip(videos, captions, strict=True))

    def with_one_caption(self, count: int) -> Path:
        """A dataset of training clips, of which every tenth serves for validation."""
        training = sorted((c for c in self._clips if c.split == "train"), key=lambda c: c.name)
        if count > len(training):
            raise InputError(f"{self._data}: has only {len(training)} training clips, not {count}")
        clips, folder = evenly_spaced(training, count), self._work / f"{count}-clips"
        rows = [self._row(clip, "train" if n % 10 else "val") for n, clip in enumerate(clips, 1)]
        link(folder / "videos", {self._file(c.name).name: self._file(c.name) for c in clips})
        write_csv(folder / "captions.csv", rows)
        return folder

    def _row(self, clip: Clip, split: str) -> dict[str, object]:
        span = dict(zip(("start", "end"), clip.span, strict=True)) if clip.span else {}
        video = self._file(clip.name).name
        return {"video": video, **span, "caption": clip.captions[0], "split": split}

    def _file(self, clip: str) -> Path:
        return video.path if isinstance(video := self._videos[clip], Part) else video

    def _model(self, trial: str) -> Captioner:
        kind: Kind = "distilled" if trial.endswith("distilled") else "plus"
        if trial.startswith("general"):
            return self._general(trial)
        data, start, settings = self._data, Path("none"), dict(self._settings)
        if (counted := COUNTED.fullmatch(trial)) and counted[2] == "-drafts":
            clips = (clip.name for clip in self._clips if clip.split != "test")
            data = self._drafted(trial, clips, "--limit", counted[1])
        elif counted:
            data = self.with_one_caption(int(counted[1]))
            start = self._general(NO_MSVD).folder if counted[2] else start
        elif trial == "text":
            settings["extract.from_text"] = True
        # Both kinds are written to one place, so that they share their first steps.
        output = self._work / "models" / ("plus" if trial == "distilled" else trial)
        return train(data, output, kind=kind, start_from=start, settings=settings, overwrite=True)

    def _general(self, trial: str) -> Captioner:
        """It is built once for all datasets, and a user's own general model is left alone."""
        if not (SENTENCES / MSVD).exists():
            raise InputError(f"{SENTENCES / MSVD}: no such collection of sentences")
        wanted = [each for each in SENTENCES.iterdir() if trial != NO_MSVD or each.name != MSVD]
        key = digest(sorted(each.resolve() for each in wanted), ascii(self._settings))
        if (output := WORK / ".models" / key / trial).exists():
            return Captioner(output)
        link(sources := WORK / ".sentences", {each.name: each for each in wanted})
        return train_general(output, sources=sources, settings=self._settings)

    def _drafted(self, name: str, clips: Iterable[str], *options: str) -> Path:
        files = {clip: self._file(clip) for clip in clips}
        if any(isinstance(self._videos[clip], Part) for clip in files):
            raise InputError(f"{self._data}: only whole videos can be drafted")
        folder = self._work / name
        link(folder / "videos", {clip + file.suffix: file for clip, file in files.items()})
        command = ["draft", str(folder / "videos"), "--output", str(folder / "captions.csv")]
        if status := subprocess.call([sys.executable, "-m", "alsonet", *command, *options]):
            raise SystemExit(status)
        return folder


def link(folder: Path, files: Mapping[str, Path]) -> None:
    with atomic(folder) as scratch:
        scratch.mkdir()
        for name, file in files.items():
            (scratch / name).symlink_to(file.resolve())


def scored(
    systems: Mapping[str, Captions], references: Mapping[str, Sequence[str]]
) -> dict[str, dict[str, object]]:
    scores = score_systems(systems, references)
    words = {name: [tuple(tokenise(own[c])) for c in references] for name, own in systems.items()}
    reading, rows = reading_statistics(words, list(references.values())), {}
    for name, own in scores.items():
        baseline = BASELINES.get(name.lstrip(digits), "")
        compared = scores[baseline].by_clip if baseline in scores else None
        values = own.summary | intervals(own.by_clip, compared) | reading[name]
        values |= {"repeats": originality(words[name], ())["repeats"], "clips": len(references)}
        things, invented = named_things(words[name], list(references.values()))
        values |= things
        named: dict[str, object] = {"baseline": baseline} if baseline in scores else {}
        named["most_invented"] = invented
        rows[name] = {key: round(value, 2) for key, value in values.items()} | named
    return rows


def main(dataset: str = "", *names: str) -> None:
    if not names or not all(name in NAMED or COUNTED.fullmatch(name) for name in names):
        usage, known = str(__doc__).splitlines()[2], ", ".join(NAMED)
        counted = "COUNT, COUNT-on-general or COUNT-drafts"
        raise InputError(f"{usage}, where a trial is {known}, {counted}")
    trials, folder = Trials(dataset), WORK / dataset / "captions"
    for name in names:
        write_json(folder / f"{name}.json", trials.captions(name))
    systems = {file.stem: json.loads(file.read_bytes()) for file in folder.glob("*.json")}
    rows = scored(systems, trials.references)
    add_rows(Paths(dataset).metrics / "starting.json", rows)
    for name in names:
        print(
            f"{name}: CIDEr {rows[name]['cider']:.1f}",
            *evenly_spaced([*systems[name].values()], 4),
            sep="\n  ",
        )


if __name__ == "__main__":
    run(main)
