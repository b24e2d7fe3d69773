"""Say where each captioner is. Usage: python -m scripts.show_model plus@DATASET..."""

from alsonet.pipeline.stage_files import Paths, run


def main(*targets: str) -> None:
    for target in targets:
        paths = Paths(target.split("@")[1])
        folder = paths.models / "alsonet-plus"
        print(f"The model is {folder} (its README.md gives its data, score and limits)")


if __name__ == "__main__":
    run(main)
