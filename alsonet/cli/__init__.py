"""The `alsonet` command. Each subcommand has a file, with its options.

Those files import what is slow only when they run, so that `--help` is quick.
"""

import atexit
import gc
import sys

import typer

from alsonet.cli import (
    bench,
    caption,
    download,
    draft,
    evaluate,
    index,
    inspect,
    score,
    search,
    train,
)
from alsonet.common.errors import one_line_errors
from alsonet.common.threads import share_the_cores

# An unknown option is taken as a file, so that `alsonet caption *.avi` may hold `-a.avi`.
ANY_FILE = {"ignore_unknown_options": True}

app = typer.Typer(
    help="ALSO-Net: a video captioner that writes all the words of a caption at once.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


@app.callback()
def start() -> None:
    share_the_cores()
    if "torch" not in sys.modules:  # what is imported lasts, so collecting it only costs time
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)


plainly = one_line_errors()
app.command()(plainly(train.train))
app.command(context_settings=ANY_FILE)(plainly(caption.caption))
app.command(context_settings=ANY_FILE)(plainly(draft.draft))
app.command()(plainly(index.index))
app.command()(plainly(search.search))
app.command(cls=score.ScoreCommand, context_settings={"allow_extra_args": True})(
    plainly(score.score)
)
app.command()(plainly(evaluate.evaluate))
app.command()(plainly(inspect.inspect))
app.command()(plainly(download.download))
app.command()(plainly(bench.bench))
