"""Put an experiment's settings and results into git's stash, and bring back the commit's.

A plain `dvc checkout` would delete each output whose committed version is not in DVC's cache.
"""

import logging
import subprocess

from dvc.exceptions import DvcException
from dvc.repo import Repo

from alsonet.common.errors import InputError, first_line
from alsonet.pipeline.outdated_page import mark_all_outdated
from alsonet.pipeline.stage_files import run

RESULTS = ["params.yaml", "dvc.lock", "metrics", "plots"]


def main() -> None:
    logging.disable(logging.WARNING)  # DVC warns of each output that was never made
    try:
        with Repo() as repo:  # only these are safe in the cache, and so may be replaced
            saved = {str(out) for out in repo.index.outs if out.use_cache and not out.status()}
        stash = ["git", "stash", "push", "--include-untracked", "--", *RESULTS]
        if status := subprocess.run(stash).returncode:
            raise SystemExit(status)
        with Repo() as repo:
            outputs = [out for out in repo.index.outs if out.use_cache]
            differing = [out for out in outputs if out.exists and out.workspace_status()]
            back = [str(out) for out in differing if str(out) in saved and not out.changed_cache()]
            if back:
                repo.checkout(back)
    except DvcException as error:
        raise InputError(first_line(error)) from None
    mark_all_outdated()
    print(f"Brought back {len(back)} output(s). `git stash pop && make` returns to the experiment.")
    if kept := sorted(set(map(str, differing)) - set(back)):
        example = next((path for path in kept if path.startswith("models")), kept[0])
        print(
            f"{len(kept)} output(s), such as {example}, stay as they are, because DVC's cache lacks"
            " the commit's version or they were edited; `make` builds them again."
        )


if __name__ == "__main__":
    run(main)
