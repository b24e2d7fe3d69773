"""Build the wheel, install it in a new environment outside the checkout, and use each command."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

MODEL, VIDEO = Path("models/sample/alsonet-plus"), Path("data/sample/videos/clip0250.mp4")
SOURCES = ("pyproject.toml", "README.md", "LICENSE")
FETCH_TAGGER = "from alsonet.data.tagging import load_tagger; load_tagger()"
SMALL = ("extract.appearance=microsoft/resnet-50", "extract.image_size=64", "train.epochs=2")
PIPELINE_ONLY = {"dvc", "dvclive", "pandas"}


def main() -> None:
    if not MODEL.is_dir():
        sys.exit(f"error: {MODEL}: no such folder; run `make model` first")
    video = VIDEO.resolve()
    caption = ["caption", "--model", str(MODEL.resolve()), str(video)]
    expected = output(sys.executable, "-m", "alsonet", *caption)
    pins = Path("requirements.txt").resolve()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        shutil.copytree("alsonet", folder / "source/alsonet")  # a build writes beside its sources
        for file in SOURCES:
            shutil.copy(file, folder / "source")
        os.chdir(folder)
        print("Building and installing the wheel, which takes some minutes", flush=True)
        output(sys.executable, "-m", "pip", "wheel", "--no-deps", "./source")
        shutil.rmtree("source")
        output(sys.executable, "-m", "venv", "env")
        pip, alsonet = folder / "env/bin/pip", folder / "env/bin/alsonet"
        output(pip, "install", "--no-compile", "-c", pins, *folder.glob("*.whl"))
        installed = {
            each["name"].lower() for each in json.loads(output(pip, "list", "--format=json"))
        }
        if unwanted := installed & PIPELINE_ONLY:
            sys.exit(f"error: the wheel installs {', '.join(unwanted)}")

        output(alsonet.with_name("python"), "-c", FETCH_TAGGER)  # it may need conda on the path
        os.environ["PATH"] = str(alsonet.parent)  # and so no Java, git, make or DVC
        small = (word for change in SMALL for word in ("--set", change))
        output(alsonet, "train", video.parents[1], "--output", "model", *small)
        if len(output(alsonet, "caption", "--model", "model", video).split()) < 4:
            sys.exit("error: the model that the wheel trained writes no sentence")
        if (found := output(alsonet, *caption, "--explain", "why.png")) != expected:
            sys.exit(f"error: the wheel writes {found!r}, and the checkout {expected!r}")
        if "-->" not in output(alsonet, *caption, "--format", "vtt"):
            sys.exit("error: the wheel writes no subtitles")
        output(alsonet, "index", *sorted(video.parent.iterdir())[:5], "--model", "model")
        if video.suffix not in output(alsonet, "search", "--like", video, "--html", "found.html"):
            sys.exit("error: the wheel finds no scene")
        output(
            alsonet, "draft", video, "--output", "drafts.csv", "--captions", "1", "--frames", "1"
        )
        if len(Path("drafts.csv").read_text().splitlines()) != 2:
            sys.exit("error: the wheel drafts no caption")
    print(f"The wheel trains, and captions as the checkout does: {expected}", end="")


def output(*command: str | Path) -> str:
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode:
        sys.exit(f"{result.stderr}error: failed: {' '.join(map(str, command))}")
    return result.stdout


if __name__ == "__main__":
    main()
