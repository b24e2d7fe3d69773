"""Time each decoder. The one stage whose output differs from run to run."""

import torch

from alsonet.common.devices import announce
from alsonet.common.files import write_json
from alsonet.common.threads import tune_cpu
from alsonet.experiments.latency import measure_latency
from alsonet.experiments.outdated_page import mark_outdated
from alsonet.experiments.stage_files import Paths, run, write_csv
from alsonet.experiments.table_plan import TablePlan
from alsonet.store.corpus import Corpus
from alsonet.store.features import Features


def main(dataset: str) -> None:
    tune_cpu()
    announce()
    paths = Paths(dataset)
    table = TablePlan.load(paths.settings("tables/latency"))
    clips = Corpus.load(paths.corpus).test_clips()
    results = measure_latency(table, paths.models, Features.load(paths.features), clips)
    write_json(paths.metrics / "latency.json", results)
    write_csv(paths.plots / "latency.csv", [{"row": row, **results[row]} for row in results])
    mark_outdated(paths)
    # Not in git, so that a new clone times its own machine even if its models are the same.
    machine = {
        "cpu": torch.cpu.get_capabilities().get("cpu_name"),
        "threads": torch.get_num_threads(),
    }
    write_json(paths.work / "timed_on.json", machine)


if __name__ == "__main__":
    run(main)
