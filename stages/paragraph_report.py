"""Write a paragraph dataset's results page, and Table 4 as LaTeX and Markdown."""

import json
import tempfile
from dataclasses import replace
from pathlib import Path

from alsonet.captioning.figure_style import use_style
from alsonet.paragraph.corpus import ParagraphCorpus
from alsonet.paragraph.settings import MODELS, ROWS
from alsonet.pipeline.params import PARAGRAPH_TABLE
from alsonet.pipeline.paths import Paths, run
from alsonet.pipeline.report.examples import Example, Trace
from alsonet.pipeline.report.page import about, text_table, write_page
from alsonet.pipeline.report.writers import Page
from alsonet.store.workspace import Inventory
from alsonet.video.frames import film_strip

ONE_SPLIT = " There is no test split: the validation videos both chose the epoch and are scored."


SHOWN_VIDEOS, FRAMES = 8, 6


def main(dataset: str) -> None:
    paths = Paths(dataset)
    corpus, table = ParagraphCorpus.load(paths.corpus), text_table(paths, "paragraph")
    if not corpus.test:
        table = replace(table, note=table.note + ONE_SPLIT)
    use_style()
    with tempfile.TemporaryDirectory() as frames:
        examples = choose_examples(paths, corpus, Path(frames))
        page = Page(
            f"Table 4 on {dataset}",
            about(paths, corpus),
            [table],
            examples=examples,
            frames=Path(frames),
        )
        curves = {model: paths.curves(model) for model in MODELS}
        write_page(paths, page, {"paragraph": PARAGRAPH_TABLE}, curves, drawn=MODELS)


def choose_examples(paths: Paths, corpus: ParagraphCorpus, frames: Path) -> list[Example]:
    names, videos = list(corpus.reported), Inventory.load(paths.inventory).videos
    files = {row: paths.captions("paragraph", row) for row in ROWS}
    written = {row: json.loads(file.read_bytes()) for row, file in files.items() if file.exists()}
    examples = []
    for number, name in enumerate(names[:: max(1, len(names) // SHOWN_VIDEOS)][:SHOWN_VIDEOS]):
        picture = f"frames{number}.jpg" if name in videos and videos[name].exists() else None
        if picture:
            film_strip(videos[name], FRAMES, (120, 90)).save(frames / picture)
        traces = {
            row: Trace(words=[event["sentence"] for event in submission["results"][name]])
            for row, submission in written.items()
        }
        references = corpus.reported[name].references
        examples.append(Example(clip=name, references=references, frames=picture, traces=traces))
    return examples


if __name__ == "__main__":
    run(main)
