"""`params.yaml`, resolved into exactly what each stage of one paragraph dataset reads."""

from alsonet.common.records import Record
from alsonet.paragraph.settings import (
    BASELINE,
    ROWS,
    WITH_PREDICTOR,
    ParagraphDatasetSettings,
    ParagraphJob,
)
from alsonet.pipeline.params import PARAMS, Params, check_name, merge
from alsonet.pipeline.table_plan import Row, Table

PARAGRAPH_TABLE = Table(baseline=BASELINE, rows={row: Row(model=row) for row in ROWS})


def resolve_paragraphs(params: Params, dataset: str) -> dict[str, Record]:
    """Each settings file of `dataset`, by its name."""
    check_name(dataset)
    ParagraphDatasetSettings.parse(params.paragraph_defaults, PARAMS, ("paragraph_defaults",))
    values = merge(params.paragraph_defaults, params.dataset.get(dataset) or {})
    settings = ParagraphDatasetSettings.parse(values, PARAMS, ("dataset", dataset))
    job = ParagraphJob(seed=params.seed, network=settings.network, train=settings.train)
    return {
        "extract": settings.extract,
        "corpus": settings.corpus,
        f"models/{BASELINE}": job,
        f"models/{WITH_PREDICTOR}": job.model_copy(update={"action_weight": params.lambda3}),
    }
