"""Say where each captioner is. Usage: python -m scripts.show_model plus@DATASET..."""

import pandas as pd

from alsonet.pipeline.stage_files import Paths, run


def main(*targets: str) -> None:
    for target in targets:
        paths = Paths(target.split("@")[1])
        curves = pd.read_csv(paths.curves("alsonet"))
        best = curves.value[curves.curve == "validation_cider"].max()
        print(
            f"The model is {paths.models / 'alsonet-plus'} (validation CIDEr {best:.1f} with npd)"
        )


if __name__ == "__main__":
    run(main)
