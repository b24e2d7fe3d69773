"""The paragraph captioner's losses. Each is a sum over events, and a mean over videos."""

import math
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from alsonet.paragraph.model.batches import Events
from alsonet.paragraph.model.network import ParagraphNetwork
from alsonet.paragraph.settings import ParagraphJob
from alsonet.training.distributed import Share
from alsonet.training.losses import action_loss, in_float32


@dataclass(frozen=True)
class ParagraphBatch:
    share: Share  # of the videos
    events: Events
    word_places: Tensor  # those of the flattened `events.text[:, 1:]` that are not padding
    verb_labels: Tensor  # [events, verbs]
    sentences: Tensor  # [events of the whole batch, width]
    first_event: int  # this process's, among those


class ParagraphObjective(nn.Module):
    def __init__(self, network: ParagraphNetwork, job: ParagraphJob, sentence_width: int) -> None:
        super().__init__()
        self.network, self.job = network, job
        self.contrast = None
        if sentence_width and job.train.contrastive_weight:
            self.contrast = Contrast(job.network.width, sentence_width)

    def forward(self, batch: ParagraphBatch) -> dict[str, Tensor]:
        """This process's share of each loss, and their weighted `total`."""
        network, text = self.network, batch.events.text
        encoded = network.encode(batch.events)
        video, words = network(batch.events, encoded).tensor_split([network.video_slots], dim=1)
        states = words[:, :-1].flatten(0, 1).index_select(0, batch.word_places)
        losses = {
            "caption": F.cross_entropy(
                network.head(states).float(),
                text[:, 1:].flatten()[batch.word_places],
                reduction="sum",
                label_smoothing=self.job.train.label_smoothing,
            )
        }
        total = losses["caption"]
        if self.contrast is not None:
            present = encoded.present[..., None]
            losses["contrastive"] = self.contrast((video * present).sum(1) / present.sum(1), batch)
            total = total + self.job.train.contrastive_weight * losses["contrastive"]
        if encoded.verb_logits is not None:
            losses["action"] = action_loss(encoded.verb_logits, batch.verb_labels).sum()
            total = total + (self.job.action_weight or 0) * losses["action"]
        return {
            name: loss / batch.share.total for name, loss in (losses | {"total": total}).items()
        }


class Contrast(nn.Module):
    """InfoNCE both ways between events and their sentences, over the events of all processes."""

    def __init__(self, width: int, sentence_width: int) -> None:
        super().__init__()
        self.project = nn.Linear(width, sentence_width)
        self.log_scale = nn.Parameter(torch.tensor(math.log(1 / 0.07)))

    @in_float32
    def forward(self, pooled: Tensor, batch: ParagraphBatch) -> Tensor:
        mine = F.normalize(self.project(pooled))
        events = batch.share.gather_into(mine, len(batch.sentences), batch.first_event)
        logits = self.log_scale.exp().clamp_max(100) * events @ F.normalize(batch.sentences).T
        both_ways = (logits.log_softmax(0) + logits.log_softmax(1)).diagonal().sum()
        return -both_ways / 2 / batch.share.processes  # every process computes all of it
