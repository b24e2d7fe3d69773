"""Some evenly spread videos, with each row's paragraph, for the results page."""

import json
from pathlib import Path

from alsonet.paragraph.data.records import ParagraphCorpus
from alsonet.paragraph.settings import ROWS
from alsonet.pipeline.stage_files import Paths
from alsonet.store.examples import Example, Trace
from alsonet.store.inventory import Inventory
from alsonet.video.frames import film_strip

SHOWN_VIDEOS, FRAMES = 8, 6


def choose_examples(paths: Paths, corpus: ParagraphCorpus, frames: Path) -> list[Example]:
    names, videos = list(corpus.reported), Inventory.load(paths.inventory).videos
    written = {row: json.loads(paths.captions("paragraph", row).read_bytes()) for row in ROWS}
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
