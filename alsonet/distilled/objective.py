"""The losses that a distilled network has besides ALSO-Net's."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from torch import Tensor

from alsonet.distilled.network import CIDER_UNIT, DistilledNetwork
from alsonet.store.corpus import PAD
from alsonet.training.batches import Batch
from alsonet.training.objective import LOSSES, Objective, Step


@dataclass(frozen=True)
class LessonBatch(Batch):
    """`targets` hold `alsonet-plus`'s best sentence, for the losses that align it with the clip."""

    choices: Tensor  # [inputs, choices, positions]: `alsonet-plus`'s best sentences
    shares: Tensor  # [inputs, choices]: how much of a lesson each is
    earned: Tensor  # [inputs, choices]
    agreements: Tensor  # [inputs]: of the best


def _choice_log_probs(step: Step) -> Tensor:
    """[inputs, choices]: of their words."""
    assert isinstance(step.batch, LessonBatch)
    choices = step.batch.choices.mT
    by_place = step.log_probs.view(*choices.shape[:2], -1)
    return (by_place.gather(2, choices) * (choices != PAD)).sum(1)


def sentences(step: Step) -> Tensor:
    """In place of Eq. 10 and 12: every word of `alsonet-plus`'s sentences, from the one pass."""
    assert isinstance(step.batch, LessonBatch)
    return -(_choice_log_probs(step) * step.batch.shares).sum(-1)


def true_score(step: Step) -> Tensor:
    """Minus the CIDEr that the network's own choice among those sentences expects to earn."""
    batch, length_logits = step.batch, step.encoding.length_logits
    assert isinstance(batch, LessonBatch) and length_logits is not None
    ends = length_logits.float().log_softmax(-1).gather(1, (batch.choices != PAD).sum(-1) - 1)
    gains = batch.earned - (batch.earned * batch.shares).sum(-1, keepdim=True)
    return -((_choice_log_probs(step) + ends).softmax(-1) * gains).sum(-1)


def expectation(step: Step) -> Tensor:
    """For `expected_cider`: the squared error of predicting `alsonet-plus`'s agreement."""
    assert isinstance(step.batch, LessonBatch)
    network = step.objective.network
    assert isinstance(network, DistilledNetwork)
    predicted: Tensor = network.cider_predictor(step.encoding.memory.summary)
    return (predicted[:, 0].float() - step.batch.agreements / CIDER_UNIT).square()


class StudentObjective(Objective):
    @property
    def losses(self) -> Mapping[str, Callable[[Step], Tensor]]:
        return LOSSES | {loss.__name__: loss for loss in (sentences, true_score, expectation)}
