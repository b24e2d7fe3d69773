"""Write `metrics/DATASET/seeds.json` from this commit's experiments. Usage: ... [DATASET...]."""

import pandas as pd

from alsonet.common.files import write_json
from alsonet.pipeline.seeds import gather_seeds
from alsonet.pipeline.stage_files import Paths, read_yaml, run


def main(*datasets: str) -> None:
    params = read_yaml()
    for dataset in " ".join(datasets).replace(",", " ").split() or params["datasets"]:
        rows, path = gather_seeds(dataset, params), Paths(dataset).metrics / "seeds.json"
        write_json(path, rows)
        shown = ["seeds", "bleu4", "bleu4_std", "meteor", "rouge_l", "cider", "cider_std"]
        table = pd.DataFrame.from_dict(rows, orient="index").reindex(columns=shown)
        print(f"{path}\n{table.to_string(na_rep='-')}")


if __name__ == "__main__":
    run(main)
