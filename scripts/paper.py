"""The paper's own run, on those of its datasets that are here. It first says what that takes.

Usage: python -m scripts.paper [DATASET...]
"""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from huggingface_hub import hf_hub_download

from alsonet.build.steps import steps_to
from alsonet.common.devices import usable_gpus
from alsonet.common.downloads import limit_hub_waits
from alsonet.common.errors import InputError
from alsonet.data.annotations import read_annotations
from alsonet.data.folders import PUBLISHED_PREFIXES, clip_files, find_import
from alsonet.features.backbones.loading import is_weights_file
from alsonet.paragraph.settings import MODELS, ParagraphJob
from alsonet.pipeline.params import SWEEP_PREFIX, Params, backbones_of, resolve_paragraphs
from alsonet.pipeline.paths import Paths, run
from alsonet.pipeline.report.tables import PAPER, PAPER_NAMES, PAPER_TABLES
from alsonet.store.recipes import FLOW
from scripts.run import PUBLISHED_PARAGRAPHS
from scripts.run import main as make

DOWNLOADED = "msvd"


def main(*names: str) -> None:
    asked = " ".join(names).replace(",", " ").split() or list(PAPER_NAMES)
    if unknown := [name for name in asked if name not in PAPER_NAMES]:
        raise InputError(f"DATASETS={unknown[0]}: the paper has only {', '.join(PAPER_NAMES)}")
    here = []
    for name in asked:
        if lack := _lack_of(name):
            print(f"{Paths(name).data} {lack}, and is left out; docs/published.md lists its files.")
        else:
            here.append(name)
    if not here:
        raise SystemExit(1)
    print(*plan(Params.read(), here), sep="\n", flush=True)
    if not sys.stdin.isatty() or input("Start? [y/N] ").strip().lower().startswith("y"):
        for name in here:
            make("all" if "ablation" in PAPER[name] else next(iter(PAPER[name])), name)


def _lack_of(dataset: str) -> str | None:
    """What would stop its run, perhaps only after days of training on the others."""
    if not (folder := Paths(dataset).data).exists():
        return None if dataset == DOWNLOADED else "is absent"
    is_long = dataset in PUBLISHED_PARAGRAPHS
    imports = (find_import(folder, stream) for stream in PUBLISHED_PREFIXES)
    if not (any(folder.glob("*/*.json") if is_long else imports) or clip_files(folder)):
        return "has no videos or features"
    return None if is_long or _training_captions(folder) else "has no training captions"


def _training_captions(folder: Path) -> int:
    return sum(len(c.captions) for c in read_annotations(folder).clips if c.split == "train")


def plan(params: Params, datasets: Sequence[str]) -> Iterator[str]:
    params = params.model_copy(update={"paragraph_datasets": PUBLISHED_PARAGRAPHS})
    yield "It downloads:"
    if DOWNLOADED in datasets and not Paths(DOWNLOADED).data.exists():
        yield "  MSVD: under 2 GB"
    for name in dict.fromkeys(n for each in datasets for _, n in backbones_of(params, Paths(each))):
        if name != FLOW and not (Path(name).exists() or is_weights_file(name)):
            yield f"  {name}: {_size_of(name)}"
    where = f"{gpus} GPU(s)" if (gpus := usable_gpus()) else "the CPU"
    yield f"On {where}, it extracts the videos' features, and trains what has not run yet of:"
    yield from (f"  {PAPER_NAMES[name]}: {_training(params, name)}" for name in datasets)


def _size_of(backbone: str) -> str:
    limit_hub_waits()
    try:
        file = hf_hub_download(backbone, "model.safetensors", dry_run=True)
    except Exception:  # the hub and its HTTP client raise many kinds
        return "of a size that the Hugging Face hub does not tell"
    return f"{(file.file_size or 0) / 1e6:.0f} MB" if file.will_download else "nothing, it is here"


def _training(params: Params, dataset: str) -> str:
    paths = Paths(dataset)
    if dataset in PUBLISHED_PARAGRAPHS:
        job = resolve_paragraphs(params, dataset)[f"models/{MODELS[0]}"]
        assert isinstance(job, ParagraphJob)
        count, epochs = len(MODELS), job.train.epochs
    else:
        names = PAPER_TABLES if "ablation" in PAPER[dataset] else PAPER[dataset]
        models = {m for name in names if name != "paragraph" for m in params.tables[name].models}
        steps = (s for m in models for s in steps_to(paths, m, f"{SWEEP_PREFIX}{params.lambda2}"))
        count = len({step.title for step in steps if step.is_training})
        epochs = params.of(dataset).train.epochs
    said = f"{count} networks, each for up to {epochs} epochs"
    if not paths.data.exists():
        return f"{said} of its training captions"
    return f"{said} of {_training_captions(paths.data):,} captions"


if __name__ == "__main__":
    run(main)
