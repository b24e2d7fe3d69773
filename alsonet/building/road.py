"""`alsonet.train`: every step from a dataset's folder to a model, with no DVC."""

import shlex
import shutil
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, Literal, get_args

from platformdirs import user_cache_path

from alsonet.backbones.revisions import revision_of
from alsonet.building.assembly import assemble
from alsonet.building.corpus import make_corpus
from alsonet.building.features import make_features
from alsonet.building.general_start import general_if_it_fits
from alsonet.building.keeping import KEPT, key_of_networks, may_keep
from alsonet.building.lessons import write_lessons
from alsonet.building.model_card import CHOSE_EPOCH, why_no_score
from alsonet.building.plus import write_plus
from alsonet.building.settings import ModelSettings, chosen_settings
from alsonet.building.sizing import alike_features, sized
from alsonet.building.starting import find_starting_point
from alsonet.building.texts import make_texts
from alsonet.building.worker import Order, train_apart
from alsonet.building.workspace import DISTILLED, PLUS, TEACHER, Workspace
from alsonet.captioning.captioner import Captioner
from alsonet.common.caching import file_hashes, versions
from alsonet.common.devices import usable_gpus
from alsonet.common.errors import InputError
from alsonet.common.files import atomic, digest, recover, sole_writer, write_text
from alsonet.common.records import Record, merge
from alsonet.common.thinning import evenly_spaced
from alsonet.datasets.clip import Annotations
from alsonet.datasets.collections import collections_folder
from alsonet.datasets.columns import Columns
from alsonet.datasets.copies import usable_clips
from alsonet.datasets.names import files_under
from alsonet.datasets.sources import dataset_sources
from alsonet.model.folder import read_card
from alsonet.store.clip_scores import handful_note
from alsonet.store.corpus import Corpus
from alsonet.store.features import Features
from alsonet.store.general import general_folder
from alsonet.store.inventory import Inventory
from alsonet.store.model_files import ALL_FILES, CARD, VALIDATION, ValidationScore
from alsonet.store.starting_point import StartingPoint
from alsonet.text.collections import read_dataset
from alsonet.text.spacy_model import find_spacy_model

VERSION = 6  # raise it whenever a change to our code changes what any step writes
SHOWN_CLIPS = 4

Where = str | PathLike[str]
Kind = Literal["plus", "distilled"]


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
    space = Workspace(data.resolve().name, data, work, work, cache / "features")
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
    if not (model / CARD).is_file() or any(file.name not in ALL_FILES for file in model.iterdir()):
        raise InputError(f"{model}: holds something other than a model, so it cannot be the output")
    written = space.work / "written"
    if not overwrite and not (written.exists() and written.read_text() == digest([model])):
        raise InputError(f"{model}: holds another model; add --overwrite to replace it")
    # Else a forgotten option would put the captions into a folder that is meant to be shared.
    if not overwrite and kind == "plus" and read_card(model).architecture.distilled:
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
    model: Path,
) -> None:
    def step(name: str, reads: Sequence[object], writes: Path, call: Callable[[], None]) -> None:
        """Take it, unless it was taken with the same files and settings."""
        files = [each for each in reads if isinstance(each, Path)]
        texts = (
            each.model_dump_json() if isinstance(each, Record) else ascii(each) for each in reads
        )
        key = digest(files, *texts, str(VERSION), versions("alsonet", "spacy", "torch"))
        stamp = space.work / "done" / name
        if writes.exists() and stamp.exists() and stamp.read_text() == digest([writes], key):
            print(f"{space.name}: {name} is up to date")
            return
        print(f"{space.name}: working on {name}", flush=True)
        call()
        write_text(stamp, digest([writes], key))

    own = ModelSettings.parse(chosen, source)
    files = [file for file in files_under(space.data) if file.parent.resolve() != model]
    videos = dataset_sources(space.data, annotations.clips).values()
    files += sorted({video for video in videos if not video.is_relative_to(space.data)})
    # The clips count too, because their file may have been edited since they were read.
    content = digest((), ascii(file_hashes(space.data, files)), ascii(annotations.clips))
    dataset = [space.start, own.columns, content]
    if not _may_keep_features(space):
        space.features.unlink(missing_ok=True)
    extract = partial(make_features, space, annotations, own.extract, own.runtime)
    step("extraction", [*dataset, own.extract], space.features, extract)

    clips = usable_clips(annotations, Inventory.load(space.inventory))
    start = StartingPoint.load(space.start)
    borrows = any(r.from_text for r in start.features.values()) or collections_folder(space.data)
    training = [clip for clip in clips if clip.split == "train"]
    shape = read_card(start.folder).architecture if start.folder else None
    width = shape.network.width if shape and not shape.distilled else None
    sizes = sized(training, bool(usable_gpus()), chosen, bool(borrows), width)
    own = ModelSettings.parse(merge(sizes, chosen), source)
    own.save(space.work / "settings.json")
    tag = partial(make_corpus, space, own.columns, own.corpus)
    step("the corpus", [*dataset, space.inventory, own.corpus], space.corpus, tag)
    data = [space.corpus, space.features]
    gather = partial(make_texts, space, own.columns, own.plus.extra_text)
    step("the phrasebook", [*dataset, *data, space.inventory, own.plus], space.texts, gather)

    jobs = {TEACHER: own.teacher_job(own), "alsonet": own.job(own, own.method, own.lambda2)}
    key = key_of_networks(space, chosen, VERSION)
    are_kept = may_keep(space, key, jobs, clips)
    if are_kept:
        print(f"{space.name}: the networks are kept; --retrain fits them to any new captions")
    else:
        (space.work / KEPT).unlink(missing_ok=True)
    for name, job in jobs.items():
        fit = partial(train_apart, Order(space=space, name=name, job=job, runtime=own.runtime))
        if not are_kept:
            step(f"the network {name}", [*data, job, own.runtime], space.weights(name), fit)
        data.append(space.weights(name))
    write_text(space.work / KEPT, digest(map(space.weights, jobs), key))

    def add_phrasebook() -> None:
        own.decode.save(decode := space.work / "decode.json")
        assemble(space, "alsonet", decode, space.work / "alsonet")
        write_plus(space, space.work / "alsonet", space.work / PLUS)

    step(PLUS, [*data, space.texts, own.decode], last := space.work / PLUS, add_phrasebook)
    if kind == "distilled":
        counts, student = own.lesson_settings(own), own.student_job(own)
        teach = partial(write_lessons, space, last, counts, own.columns, space.lessons())
        step("the lessons", [*dataset, last, counts], space.lessons(), teach)
        fit = partial(
            train_apart, Order(space=space, name=DISTILLED, job=student, runtime=own.runtime)
        )
        reads = [space.lessons(), space.corpus, space.features, student, own.runtime]
        step(f"the network {DISTILLED}", reads, last := space.weights(DISTILLED), fit)

    def finish() -> None:
        with atomic(model) as scratch:
            shutil.copytree(last, scratch)
        write_text(space.work / "written", digest([model]))

    step("the model", [last], model, finish)


def _may_keep_features(space: Workspace) -> bool:
    """Not if their files are missing or damaged, or a backbone's weights have changed."""
    try:
        Inventory.load(space.inventory)
        recipes = Features.load(space.features).recipes.values()
    except (InputError, FileNotFoundError):
        return False
    return all(not r.revision or revision_of(str(r.backbone)) == r.revision for r in recipes)


def _summary(captioner: Captioner, space: Workspace, kind: Kind, output: Path) -> list[str]:
    lines = ["", why_no_score(any(each.from_text for each in captioner.recipes.values()))]
    if (captioner.folder / VALIDATION).exists():
        score = ValidationScore.load(captioner.folder / VALIDATION)
        corpus, features = Corpus.load(space.corpus), Features.load(space.features)
        lines = ["", f"On {score.clips} validation clips, its CIDEr is {score.cider:.1f}."]
        if (teacher := space.work / PLUS / VALIDATION).exists() and kind == "distilled":
            lines += [f"{PLUS}, which taught it, has {ValidationScore.load(teacher).cider:.1f}."]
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
