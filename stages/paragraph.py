"""Write and score the paragraphs of Table 4's rows."""

from collections.abc import Mapping

from alsonet.common.devices import announce
from alsonet.common.files import write_json
from alsonet.common.progress import Progress
from alsonet.common.threads import tune_cpu
from alsonet.evaluation.intervals import intervals, save_clip_scores
from alsonet.paragraph.corpus import ParagraphCorpus
from alsonet.paragraph.network import ParagraphModel
from alsonet.paragraph.scoring import score_paragraphs
from alsonet.paragraph.settings import BASELINE, MODELS, RETRIEVAL, ROWS
from alsonet.pipeline.baselines import retrieve_paragraphs
from alsonet.pipeline.paths import Paths, run
from alsonet.pipeline.table_files import write_table
from alsonet.store.features import Features


def main(dataset: str) -> None:
    tune_cpu()
    announce()
    paths = Paths(dataset)
    corpus, features = ParagraphCorpus.load(paths.corpus), Features.load(paths.features)
    videos, written = corpus.reported, {}
    for row in MODELS:
        model = ParagraphModel.load(paths.models / row)
        progress = Progress(videos, row, unit="video")
        written[row] = dict(zip(progress, model.write(videos, features), strict=True))
    if retrieved := retrieve_paragraphs(corpus, features, videos):
        written[RETRIEVAL] = retrieved
    for row, paragraphs in written.items():
        submission = {v: [{"sentence": s} for s in found] for v, found in paragraphs.items()}
        write_json(paths.captions("paragraph", row), {"results": submission})

    scores = score_paragraphs(written, {name: video.references for name, video in videos.items()})
    results: dict[str, Mapping[str, object]] = {}
    for row, own in scores.items():
        save_clip_scores(paths.clip_scores("paragraph", row), own.by_clip)
        baseline = None if row == BASELINE else scores[BASELINE].by_clip
        values = own.summary | intervals(own.by_clip, baseline)
        results[row] = {name: round(value, 2) for name, value in values.items()} | {
            "clips": len(videos),
            "seed": model.config.seed,
        }
    results.setdefault(RETRIEVAL, {"skipped": "the dataset has no environment stream"})
    write_table(paths, "paragraph", results, {row: f"{row}.json" for row in ROWS})


if __name__ == "__main__":
    run(main)
