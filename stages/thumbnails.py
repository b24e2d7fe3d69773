"""A small frame of each test clip, for the results page."""

import base64
import io

from alsonet.common.files import write_json
from alsonet.common.progress import Progress
from alsonet.pipeline.paths import Paths, run
from alsonet.store.corpus import Corpus
from alsonet.store.workspace import Inventory
from alsonet.video.frames import film_strip

SIZE = (144, 108)


def main(dataset: str) -> None:
    paths, frames = Paths(dataset), {}
    inventory = Inventory.load(paths.inventory)
    videos, spans = inventory.videos, inventory.spans
    for clip in Progress(Corpus.load(paths.corpus).test, "frames", unit="clip"):
        if clip in videos and videos[clip].exists():
            frame = film_strip(videos[clip], 1, SIZE, spans.get(clip))
            frame.save(jpeg := io.BytesIO(), "JPEG", quality=70)
            frames[clip] = base64.b64encode(jpeg.getvalue()).decode()
    write_json(paths.thumbnails, frames)


if __name__ == "__main__":
    run(main)
