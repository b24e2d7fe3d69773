"""End a run with ALSO-Net's scores, and with their change since the last commit.

With no dataset, it takes those of `params.yaml`.
"""

import json

from alsonet.evaluation.intervals import intervals
from alsonet.pipeline.commit import changed_settings, commit_name, committed
from alsonet.pipeline.params import Params
from alsonet.pipeline.paths import SAMPLES, Paths, run
from alsonet.pipeline.tables.files import gather_scores, parse_headline_clips
from alsonet.pipeline.tables.plan import HEADLINE, METRICS
from alsonet.store.workspace import MAIN


def main(*datasets: str) -> None:
    params = Params.read()
    gather_scores([*params.datasets, *params.paragraph_datasets])
    for dataset in datasets or params.datasets:
        print("", *summary(Paths(dataset)), sep="\n")
    print()


def summary(paths: Paths) -> list[str]:
    now = json.loads(paths.table(HEADLINE).read_bytes())[MAIN]
    before = json.loads(committed(paths.table(HEADLINE)) or "{}").get(MAIN)
    changes = changed_settings(paths.dataset)
    kind = "generated " * (paths.dataset in SAMPLES)
    lines = [f"ALSO-Net on {paths.dataset}: {now['clips']} {kind}test clips, with 95% intervals"]
    rows = {
        m: f"  {name:<8}{now[m]:6.1f} [{now[f'{m}_low']:.1f}, {now[f'{m}_high']:.1f}]"
        for m, name in METRICS.items()
    }
    notes = [f"Settings that differ from that commit's: {'; '.join(changes)}."] * bool(changes)
    if before is None:
        notes = ["The last commit has no scores to compare these with."]
    elif all(now[metric] == before[metric] for metric in METRICS):
        notes.insert(0, f"These are the scores of commit {commit_name()}.")
    else:
        paired = paired_intervals(paths)
        for metric in METRICS:
            change = f"{now[metric] - before[metric]:+.1f}"
            if paired:
                change += (
                    f" [{paired[f'{metric}_diff_low']:+.1f}, {paired[f'{metric}_diff_high']:+.1f}]"
                )
            rows[metric] = f"{rows[metric]:<34} change {change}"
        how = (
            "Its interval is paired over clips, and leaves out the luck of the seed."
            if paired
            else "It has no interval, since that commit has no scores of the same clips."
        )
        notes = [f"The change is since commit {commit_name()}.", how, *notes]
    return [*lines, *rows.values(), *notes, f"Every table is on {paths.report / 'index.html'}"]


def paired_intervals(paths: Paths) -> dict[str, float] | None:
    if (earlier := committed(paths.headline_clips)) is None:
        return None
    (clips, now), (same, before) = map(
        parse_headline_clips, [paths.headline_clips.read_text(), earlier]
    )
    return intervals(now, before) if clips == same else None


if __name__ == "__main__":
    run(main)
