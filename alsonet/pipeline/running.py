"""Have DVC bring stages up to date, by the names of their tables."""

import subprocess
from collections.abc import Iterable, Sequence

from alsonet.pipeline.params import Params
from alsonet.pipeline.paths import OUR_PIPELINE, read_yaml
from alsonet.store.workspace import DISTILLED, MAIN, PLUS, WITHOUT


def reproduce(stages: Iterable[str], *options: str) -> None:
    call("dvc", "repro", *options, *map(address, stages))


def reproduce_tables(params: Params, dataset: str, tables: Sequence[str]) -> None:
    """The stage of a user's table would wait for every model, so its own are made first."""
    users = [name for name in tables if name not in params.tables and name != "paragraph"]
    stages = [f"{name}@{dataset}" for name in tables if name not in users]
    for name in users:
        is_ours = name in params.our_extra_tables
        models = params.all_tables[name].trained_models(is_ours)
        stages += [_model_stage(params, dataset, model) for model in models]
        stages += [f"texts@{dataset}"] * is_ours + [f"corpus@{dataset}"]
    reproduce(stages)
    for name in users:
        reproduce([table_stage(params, dataset, name)], "--single-item")


def table_stage(params: Params, dataset: str, table: str) -> str:
    if table in params.tables:
        return f"{table}@{dataset}"
    return f"{'our_' * (table in params.our_extra_tables)}extra_table@{dataset}-{table}"


def address(stage: str) -> str:
    is_ours = stage.split("@")[0] in read_yaml(OUR_PIPELINE)["stages"]
    return f"{OUR_PIPELINE}:{stage}" if is_ours else stage


def call(*command: str) -> None:
    """If it fails, so does this program. It has said why."""
    if status := subprocess.run(command).returncode:
        raise SystemExit(status)


def _model_stage(params: Params, dataset: str, model: str) -> str:
    if stage := {MAIN: "alsonet", PLUS: "plus", DISTILLED: "distil"}.get(model):
        return f"{stage}@{dataset}"
    if model.startswith(WITHOUT):
        return f"distil_without@{dataset}-{model.removeprefix(WITHOUT)}"
    return f"assemble{'_variant' * (model in params.variants)}@{dataset}-{model}"
