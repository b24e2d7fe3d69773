"""Count what CIDEr misses: how many of the things that captions name are in a reference.

Usage: python -m studies.things NAME CAPTIONS REFERENCES

CAPTIONS is an output of `alsonet caption`, and REFERENCES is as for `alsonet score`. The row NAME
is added to metrics/things.json.
"""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from alsonet.data.annotations import read_references
from alsonet.data.clip_names import clip_name
from alsonet.data.columns import USUAL_COLUMNS
from alsonet.data.tables import read_sheet
from alsonet.data.tagging import tag
from alsonet.data.tokens import PEOPLE, tokenise
from alsonet.evaluation.scores import score_systems
from alsonet.pipeline.paths import run
from studies.recorded import add_rows


def named_things(
    captions: Sequence[tuple[str, ...]], references: Sequence[Sequence[str]]
) -> tuple[dict[str, float], str]:
    """The figures, with shares in per cent; and the thing that is most often in no reference.

    A thing is a noun that names no person. It is right if a reference of its clip has that word.
    """
    tags, right, invented = tag(filter(None, captions)), Counter[str](), Counter[str]()
    actions: list[bool] = []
    for words, texts in zip(captions, references, strict=True):
        if words:
            mentioned = set(tokenise(" ".join(texts)))
            tagged = zip(words, tags[words].classes, strict=True)
            things = {word for word, kind in tagged if kind.startswith("NN")} - PEOPLE
            right.update(sorted(things & mentioned))
            invented.update(sorted(things - mentioned))
            actions += [verb in mentioned for verb in tags[words].verbs]
    thing, count = next(iter(invented.most_common(1)), ("", 0))
    return {
        "things_right": 100 * right.total() / max(1, right.total() + invented.total()),
        "things_a_caption": (right.total() + invented.total()) / len(captions),
        "different_things": len(right | invented),
        "most_invented_share": 100 * count / len(captions),
        "actions_right": 100 * sum(actions) / max(1, len(actions)),
    }, thing


def main(name: str, captions: str, references: str) -> None:
    pairs = read_sheet(Path(captions), USUAL_COLUMNS, needs_header=False)
    own = {clip_name(pair.key): pair.text for pair in pairs}
    known = {
        clip.name: clip.references for clip in read_references(Path(references), USUAL_COLUMNS)
    }
    truths = {clip: known[clip] for clip in own}
    figures, thing = named_things(list(map(tokenise, own.values())), list(truths.values()))
    figures |= score_systems({name: own}, truths)[name].summary | {"clips": len(own)}
    row = {key: round(value, 2) for key, value in figures.items()} | {"most_invented": thing}
    add_rows(Path("metrics/things.json"), {name: row})
    print(row)


if __name__ == "__main__":
    run(main)
