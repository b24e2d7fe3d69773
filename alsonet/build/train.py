"""`alsonet.train`: take every step from a dataset's folder to a model, with no DVC."""

import json
import shlex
import shutil
from collections import Counter
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Literal, get_args

from platformdirs import user_cache_path

from alsonet.build.fingerprints import hash_dataset
from alsonet.build.settings import ModelSettings, chosen_settings, sized
from alsonet.build.steps import Step, step_of, steps_to, take_step, unless_done
from alsonet.build.warm_start import alike_features, find_starting_point, general_if_it_fits
from alsonet.captioning.captioner import Captioner
from alsonet.common.caching import versions
from alsonet.common.devices import usable_gpus
from alsonet.common.errors import InputError
from alsonet.common.files import atomic, digest, recover, sole_writer, write_json, write_text
from alsonet.common.records import merge
from alsonet.data.clips import Annotations, Clip
from alsonet.data.collections import collections_folder, read_dataset
from alsonet.data.columns import Columns
from alsonet.data.copies import prints_to_seek, usable_clips
from alsonet.data.sampling import evenly_spaced
from alsonet.data.tagging import find_spacy_model
from alsonet.evaluation.model_card import CHOSE_EPOCH, why_no_score
from alsonet.features.backbones.loading import revision_of
from alsonet.model.config import read_config
from alsonet.store.corpus import Corpus
from alsonet.store.features import Features
from alsonet.store.learned import Learned
from alsonet.store.model_folder import (
    ALL_FILES,
    CONFIG,
    LEARNED,
    VALIDATION,
    ValidationScore,
    general_folder,
    handful_note,
)
from alsonet.store.workspace import DISTILLED, PLUS, Inventory, StartingPoint, Workspace

VERSION = 8  # raise it whenever a change to our code changes what any step writes
SHOWN_CLIPS = 4

Where = str | PathLike[str]
Kind = Literal["plus", "distilled"]

KEPT = "networks"  # a file that says with which settings the finished networks were trained
NOT_OF_NETWORKS = {"columns", "decode", "plus", "lessons", "distil", "runtime"}


def train(
    folder: Where,
    output: Where,
    *,
    kind: Kind = "plus",
    start_from: Where | None = None,
    config: Where | None = None,
    settings: Mapping[str, Any] | None = None,
    overwrite: bool = False,
    retrain: bool = False,
) -> Captioner:
    """Train `alsonet-plus` or `alsonet-distilled` on a dataset's folder, and write `output`.

    `config` is a YAML file of settings. `settings`, such as `{"train.epochs": 5}`, outrank it.
    It goes on from the general model if there is one, unless `start_from` is `"none"`.
    A second call redoes only what has changed, and keeps the networks if only the data has, unless
    `retrain` is true. Bad input raises `InputError`.
    """
    if kind not in get_args(Kind):
        raise InputError(f"no kind of model '{kind}', only {' and '.join(get_args(Kind))}")
    data, model = Path(folder).expanduser().absolute(), Path(output).expanduser().resolve()
    first = {"train.start_from": str(start_from)} if start_from else {}
    chosen, source = chosen_settings(config, {**(settings or {}), **first})
    own = ModelSettings.parse(chosen, source)
    annotations = _read_early(data, own.columns)
    cache = user_cache_path("alsonet")
    work = cache / "trainings" / digest((), ascii((data.resolve(), model)))
    work.mkdir(0o700, parents=True, exist_ok=True)  # it holds the captions
    space = Workspace(data.resolve().name, data, work, work, work / "models", cache / "features")
    with sole_writer(model, wait=False):
        recover(model)
        _check_output(model, space, kind, overwrite)
        start = find_starting_point(own.train.start_from, [model])
        if own.train.start_from is None:
            start = general_if_it_fits(data, annotations, own, chosen)
        start.save(space.start)
        find_spacy_model()
        if retrain:
            (space.work / KEPT).unlink(missing_ok=True)
        _build(space, annotations, merge(alike_features(start, data), chosen), source, kind, model)
    captioner = Captioner(model)
    print(*_summary(captioner, space, kind, Path(output)), sep="\n")
    return captioner


def _read_early(data: Path, columns: Columns) -> Annotations:
    """Its faults are found before anything is written."""
    try:
        return read_dataset(data, columns)
    except InputError as error:
        if data.name.lower() != "videos":
            raise
        raise InputError(f"{error}; did you mean the folder above it, {data.parent}?") from None


def _check_output(model: Path, space: Workspace, kind: Kind, overwrite: bool) -> None:
    """Only the model that this same training last wrote is replaced without being asked."""
    if not model.exists() or (model.is_dir() and not any(model.iterdir())):
        return
    if not (model / CONFIG).is_file() or any(
        file.name not in ALL_FILES for file in model.iterdir()
    ):
        raise InputError(f"{model}: holds something other than a model, so it cannot be the output")
    written = space.work / "written"
    if not overwrite and not (written.exists() and written.read_text() == digest([model])):
        raise InputError(f"{model}: holds another model; add --overwrite to replace it")
    # Else a forgotten option would put the captions into a folder that is meant to be shared.
    if not overwrite and kind == "plus" and read_config(model).architecture.distilled:
        raise InputError(
            f"{model}: holds a distilled model; add --kind distilled to keep it so, or --overwrite"
            " to replace it with one that holds your captions"
        )


def _build(
    space: Workspace,
    annotations: Annotations,
    chosen: Mapping[str, Any],
    source: Path,
    kind: Kind,
    output: Path,
) -> None:
    """The steps are those of `steps.py`. Some settings wait for the number of usable clips."""
    settings = ModelSettings.parse(chosen, source)
    space.write_settings(settings.files())
    hashes = hash_dataset(space.data, settings.columns, besides=output)
    # The clips count too: the general model's come from files outside its folder.
    write_json(space.file_hashes, hashes | {"../clips": digest((), ascii(annotations.clips))})
    if _has_a_backbone_changed(space):
        space.features.unlink(missing_ok=True)
    _take(space, step_of(space, "extract"))

    clips = usable_clips(annotations, Inventory.load(space.inventory))
    settings = ModelSettings.parse(merge(_sizes(space, clips, chosen), chosen), source)
    settings.save(space.work / "settings.json")
    space.write_settings(settings.files())
    _take(space, step_of(space, "corpus"))
    _take(space, step_of(space, "texts"))

    steps = steps_to(space, PLUS if kind == "plus" else DISTILLED)
    networks = [step for step in steps if step.name == "network"]
    weights, key = [step.writes[0] for step in networks], _key_of_networks(space, chosen)
    if _may_keep_networks(space, key, weights, clips):
        print(f"{space.name}: the networks are kept; --retrain fits them to any new captions")
    else:
        (space.work / KEPT).unlink(missing_ok=True)
        for step in networks:
            _take(space, step)
        write_text(space.work / KEPT, digest(weights, key))
    for step in steps[len(networks) :]:
        _take(space, step)

    (model,) = steps[-1].writes
    if not (output.is_dir() and digest([output]) == digest([model])):
        with atomic(output) as scratch:
            shutil.copytree(model, scratch)
    write_text(space.work / "written", digest([output]))


def _take(space: Workspace, step: Step) -> None:
    def take() -> None:
        print(f"{space.name}: working on {step.title}", flush=True)
        take_step(space, step)

    if not unless_done(space, step, f"{VERSION} {versions('alsonet', 'spacy', 'torch')}", take):
        print(f"{space.name}: {step.title} is up to date")


def _sizes(space: Workspace, clips: Sequence[Clip], chosen: Mapping[str, Any]) -> dict[str, Any]:
    start = StartingPoint.load(space.start)
    borrows = any(r.from_text for r in start.features.values()) or collections_folder(space.data)
    shape = read_config(start.folder).architecture if start.folder else None
    width = shape.network.width if shape and not shape.distilled else None
    training = [clip for clip in clips if clip.split == "train"]
    return sized(training, bool(usable_gpus()), chosen, bool(borrows), width)


def _has_a_backbone_changed(space: Workspace) -> bool:
    try:
        recipes = Features.load(space.features).recipes.values()
    except (InputError, FileNotFoundError):  # they are made again in any case
        return False
    return any(r.revision and revision_of(str(r.backbone)) != r.revision for r in recipes)


def _key_of_networks(space: Workspace, chosen: Mapping[str, Any]) -> str:
    """All that they depend on but the data, and the settings that are sized to it."""
    features = Features.load(space.features)
    settings = json.dumps(
        {k: v for k, v in chosen.items() if k not in NOT_OF_NETWORKS}, sort_keys=True, default=str
    )
    inputs = features.recipes, features.widths, features.category_count
    return digest([space.start], settings, ascii(inputs), str(VERSION))


def _may_keep_networks(
    space: Workspace, key: str, folders: Sequence[Path], clips: Sequence[Clip]
) -> bool:
    """Captions may have changed, but no clip that they learned may have gone or be held out."""
    stamp = space.work / KEPT
    if not all(map(Path.exists, [stamp, *folders])) or stamp.read_text() != digest(folders, key):
        return False
    learned, prints = Learned.load(folders[-1] / LEARNED), Inventory.load(space.inventory).prints
    corpus, verbs = Corpus.load(space.corpus), read_config(folders[-1]).verbs
    if not set(learned.prints) <= set(corpus.learned) or (
        verbs and set(verbs).isdisjoint(corpus.verbs)
    ):
        return False
    return not any(learned.knows(prints_to_seek(c, prints)) for c in clips if c.split != "train")


def _summary(captioner: Captioner, space: Workspace, kind: Kind, output: Path) -> list[str]:
    lines = ["", why_no_score(any(each.from_text for each in captioner.recipes.values()))]
    if (captioner.folder / VALIDATION).exists():
        score = ValidationScore.load(captioner.folder / VALIDATION)
        corpus, features = Corpus.load(space.corpus), Features.load(space.features)
        lines = ["", f"On {score.clips} validation clips, its CIDEr is {score.cider:.1f}."]
        if (plus := space.models / PLUS / VALIDATION).exists() and kind == "distilled":
            lines += [f"{PLUS}, which taught it, has {ValidationScore.load(plus).cider:.1f}."]
        lines += filter(None, [handful_note(score.clips)])
        lines += [CHOSE_EPOCH] * score.chose_epoch
        if corpus.drafted.get("val"):
            lines += ["The references are model-labelled, so that is agreement with a model."]
        for clip in evenly_spaced(list(corpus.val), SHOWN_CLIPS):
            result = captioner.caption_features(
                {s: features.vectors(s, clip) for s in features.widths}
            )
            ((reference, _),) = Counter(corpus.val[clip].references).most_common(1)
            lines += ["", clip, f"  caption:   {result.caption}", f"  reference: {reference}"]
    imported = (
        f" --features {s}=PATH" for s, backbone in captioner.streams.items() if not backbone
    )
    model = "" if output == general_folder() else f" --model {shlex.quote(str(output))}"
    command = f"alsonet caption{model}{''.join(imported)} VIDEO"
    settings = f"The settings that were used are in {space.work / 'settings.json'}."
    return [*lines, "", settings, "To caption with it:", f"  {command}"]
