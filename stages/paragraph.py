"""Write and score the paragraphs of Table 4's rows."""

from collections.abc import Mapping

from alsonet.common.devices import announce
from alsonet.common.files import write_json
from alsonet.common.progress import Progress
from alsonet.common.threads import tune_cpu
from alsonet.data.tokens import tokenise_with_punctuation
from alsonet.evaluation.intervals import intervals, save_clip_scores
from alsonet.paragraph.batches import event_snippets
from alsonet.paragraph.corpus import ENVIRONMENT_STREAMS, ParagraphCorpus, VideoText
from alsonet.paragraph.network import ParagraphModel
from alsonet.paragraph.scoring import score_paragraphs
from alsonet.paragraph.settings import BASELINE, MODELS, RETRIEVAL
from alsonet.pipeline.paths import Paths, run
from alsonet.pipeline.tables.baselines import retrieval
from alsonet.pipeline.tables.files import write_table
from alsonet.store.corpus import Corpus, TrainingClip, Vocabulary
from alsonet.store.features import Features, Stream
from alsonet.store.recipes import Recipe

SNIPPETS, MAX_WORDS = 8, 40  # of an event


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
    write_table(paths, "paragraph", results)


def retrieve_paragraphs(
    corpus: ParagraphCorpus, features: Features, videos: Mapping[str, VideoText]
) -> dict[str, list[str]] | None:
    """Each event counts as a clip of the row `retrieval`. None without an environment stream."""
    if not (streams := [s for s in ENVIRONMENT_STREAMS if s in features.streams]):
        return None
    events = {
        f"{name}/{number}": (name, event)
        for name, video in {**corpus.train, **videos}.items()
        for number, event in enumerate(video.events)
    }

    def of_events(stream: str) -> Stream:
        count = features.recipes[stream].rows
        chosen = ((name, event_snippets(event, count, SNIPPETS)) for name, event in events.values())
        return Stream.of([features.vectors(stream, name)[snippets] for name, snippets in chosen])

    as_clips = Features(
        {key: number for number, key in enumerate(events)},
        {stream: of_events(stream) for stream in streams},
        dict.fromkeys(streams, Recipe(backbone=None, rows=SNIPPETS)),
    )
    sentences = {
        key: words
        for key, (name, event) in events.items()
        if name in corpus.train and (words := tokenise_with_punctuation(event.sentence)[:MAX_WORDS])
    }
    vocabulary = Vocabulary(sorted({word for words in sentences.values() for word in words}))
    train = {
        key: TrainingClip(
            captions=[vocabulary.encode(words)], visual=[], verbs=[], length_counts=[]
        )
        for key, words in sentences.items()
    }
    clips = Corpus(
        words=[*vocabulary.words],
        verbs=[],
        train=train,
        val={},
        test={},
        min_length=1,
        max_length=MAX_WORDS,
    )
    wanted = [f"{name}/{n}" for name, video in videos.items() for n in range(len(video.events))]
    chosen = (" ".join(vocabulary.decode(each)) for each in retrieval(clips, as_clips, wanted))
    return {name: [next(chosen) for _ in video.events] for name, video in videos.items()}


if __name__ == "__main__":
    run(main)
