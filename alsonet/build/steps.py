"""The steps from a dataset's folder to a model, as one table.

`alsonet.train` takes all that its model needs, each DVC stage takes one, and `make seeds` takes
those that depend on the seed. A step reads its settings from files, so its inputs are all files.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from alsonet.common.errors import InputError
from alsonet.common.files import digest, write_text
from alsonet.common.records import Record
from alsonet.common.workers import RuntimeSettings, WorkersStopped, run_on_workers
from alsonet.store.workspace import MAIN, PLUS, TEACHER, Workspace, is_distilled, lessons_of

if TYPE_CHECKING:
    from accelerate import Accelerator


@dataclass(frozen=True)
class Step:
    """`function` gets the workspace and the step's arguments.

    It is named as text, so that a stage imports only its own step, and DVC watches only that code.
    """

    name: str
    arguments: Sequence[str]
    title: str
    function: str
    reads: Sequence[Path]
    writes: Sequence[Path]

    @property
    def is_training(self) -> bool:
        """Then every worker calls its function, and also gives it an `Accelerator`."""
        return self.name in ("network", "distil", "paragraph_network")

    def call(self, space: Workspace, *more: object) -> Any:
        return resolve_name(f"alsonet.{self.function}")(space, *self.arguments, *more)


def steps_of(space: Workspace, *arguments: str) -> dict[str, Step]:
    """The arguments say which model or lessons a step makes; for `assemble`, also from what."""
    made, source = (arguments[0], arguments[-1]) if arguments else ("", "")
    settings, models = space.settings, space.models
    dataset = [space.fingerprints, settings("columns")]
    data = [space.corpus, space.features]
    job = [settings(f"models/{made}"), settings("runtime")]
    teacher = [space.weights(TEACHER)] * (made != TEACHER)
    # A step's title, its function, what it reads, and what it writes.
    table: dict[str, tuple[str, str, list[Path], list[Path]]] = {
        "extract": (
            "extraction",
            "features.extract:make_features",
            [*dataset, settings("extract")],
            [space.features, space.inventory],
        ),
        "corpus": (
            "the corpus",
            "data.corpus:make_corpus",
            [*dataset, space.inventory, settings("corpus")],
            [space.corpus],
        ),
        "texts": (
            "the phrasebook",
            "plus.gathering:make_texts",
            [*dataset, *data, space.inventory, settings("plus")],
            [space.texts],
        ),
        "network": (
            f"the network {made}",
            "build.networks:train_network",
            [*data, *job, *teacher],
            [space.weights(made)],
        ),
        "assemble": (
            f"the folder of {made}",
            "build.assemble:assemble",
            [space.weights(source), *teacher, space.corpus, settings("decode")],
            [models / made],
        ),
        "plus": (
            PLUS,
            "plus.fitting:write_plus",
            [models / MAIN, space.texts, *data],
            [models / PLUS],
        ),
        "lessons": (
            "the lessons",
            "distilled.data:write_lessons",
            [models / PLUS, space.texts, *dataset, *data, space.inventory, settings("lessons")],
            [space.lessons(made)],
        ),
        "distil": (
            f"the network {made}",
            "distilled.training:train_student",
            [space.lessons(lessons_of(made)), *data, *job],
            [models / made],
        ),
        # Table 4's captioner, which only the pipeline makes.
        "paragraph_extract": (
            "extraction",
            "paragraph.streams:make_paragraph_data",
            [space.fingerprints, settings("extract"), settings("corpus")],
            [*data, space.inventory, space.word_vectors],
        ),
        "paragraph_network": (
            f"the network {made}",
            "paragraph.training:train_paragraph_network",
            [*data, space.word_vectors, *job],
            [models / made],
        ),
    }
    return {name: Step(name, arguments, *row) for name, row in table.items()}


def step_of(space: Workspace, name: str, *arguments: str) -> Step:
    return steps_of(space, *arguments)[name]


def steps_to(space: Workspace, model: str, main: str = MAIN) -> list[Step]:
    """Those that follow `extract`, `corpus` and `texts`. `main` is the training of `alsonet`."""
    if is_distilled(model):
        lessons = step_of(space, "lessons", lessons_of(model))
        return [*steps_to(space, PLUS, main), lessons, step_of(space, "distil", model)]
    if model == PLUS:
        return [*steps_to(space, MAIN, main), step_of(space, "plus")]
    training = main if model == MAIN else model
    networks = (step_of(space, "network", each) for each in dict.fromkeys([TEACHER, training]))
    return [*networks, step_of(space, "assemble", model, training)]


def unless_done(space: Workspace, step: Step, code: str, take: Callable[[], object]) -> bool:
    """Outside DVC: call `take`, unless the step's files and `code` are as after the last time."""
    key, stamp = (
        digest(step.reads, code),
        space.work / "done" / "-".join([step.name, *step.arguments]),
    )
    if all(map(Path.exists, [stamp, *step.writes])) and stamp.read_text() == digest(
        step.writes, key
    ):
        return False
    take()
    write_text(stamp, digest(step.writes, key))
    return True


class Training(Record):
    space: Workspace
    step: str
    model: str


def take_step(space: Workspace, step: Step) -> None:
    """A training runs in processes of its own, which leaves the calling program as it was."""
    if not step.is_training:
        step.call(space)
        return
    work = Training(space=space, step=step.name, model=step.arguments[0])
    try:
        run_on_workers(_train, work, RuntimeSettings.load(space.settings("runtime")), space.work)
    except WorkersStopped:
        stopped = f"the training of {work.model} stopped; the same command goes on from there"
        raise InputError(stopped) from None


def _train(work: Training, accelerator: "Accelerator") -> None:
    step_of(work.space, work.step, work.model).call(work.space, accelerator)
