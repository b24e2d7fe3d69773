"""Apply a DVC experiment. Usage: python -m scripts.apply NAME

`dvc exp apply` ends with an error while any stage has never run, and has no flag against that.
"""

import logging

from dvc.exceptions import DvcException
from dvc.repo import Repo

from alsonet.common.errors import InputError, first_line
from alsonet.pipeline.outdated_page import mark_all_outdated
from alsonet.pipeline.stage_files import run


def main(name: str = "") -> None:
    if not name:
        raise InputError("name an experiment: make apply NAME=x; `make experiments` lists them")
    logging.disable(logging.WARNING)  # DVC warns of each output that was never made
    try:
        with Repo() as repo:
            repo.experiments.apply(name, allow_missing=True)
    except DvcException as error:
        raise InputError(first_line(error)) from None
    mark_all_outdated()
    print(f"Applied the experiment {name}")


if __name__ == "__main__":
    run(main)
