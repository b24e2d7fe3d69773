"""The DVC stages behind a table. Each name has `{}` in place of the dataset."""

from alsonet.common.errors import InputError
from alsonet.pipeline.params import MAIN, PARAMS, PLUS, Params


def model_stages(params: Params, table: str) -> list[str]:
    """Of one of the `extra_tables`, whose own stage would wait for every model."""
    if table not in params.extra_tables:
        known = ", ".join(params.extra_tables) or "none"
        raise InputError(f"{PARAMS}: extra_tables has no table '{table}' (it has: {known})")
    stages = {MAIN: "alsonet@{}", PLUS: "plus@{}"}
    stages |= {name: f"assemble_variant@{{}}-{name}" for name in params.variants}
    models = params.extra_tables[table].models
    return [*(stages.get(model, f"assemble@{{}}-{model}") for model in models), "texts@{}"]
