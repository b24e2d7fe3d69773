"""What is predicted from the whole clip: its verbs (Eq. 2-3) and its caption's length (Eq. 7)."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from alsonet.model.dropout import Dropout


class ActionPredictor(nn.Module):
    """Eq. 2-3: the probability of each verb, and their projection."""

    def __init__(self, width: int, verb_count: int) -> None:
        super().__init__()
        self.hidden = nn.Linear(width, width)
        self.classify = nn.Linear(width, verb_count)
        self.project = nn.Linear(verb_count, width, bias=False)

    def forward(self, pooled: Tensor, raised: Sequence[int] = ()) -> tuple[Tensor, Tensor]:
        """Verb logits [clips, verbs], and their probabilities projected to [clips, width].

        The `raised` verbs are projected as certain.
        """
        logits = self.classify(torch.relu(self.hidden(pooled)))
        probabilities = torch.sigmoid(logits)
        if raised:
            probabilities[:, list(raised)] = 1
        return logits, self.project(probabilities)

    @torch.no_grad()
    def start_from_frequencies(self, clip_counts: Tensor, clips: int) -> None:
        """Set the bias to each verb's log-odds, smoothed so that none is infinite."""
        self.classify.bias.copy_(torch.logit((clip_counts + 0.5) / (clips + 1)))


def length_predictor(width: int, max_length: int, dropout: float) -> nn.Module:
    """Eq. 7: [clips, width] -> logits [clips, max_length]. Entry j stands for j + 1 words."""
    return nn.Sequential(
        nn.Linear(width, width), nn.ReLU(), Dropout(dropout), nn.Linear(width, max_length)
    )
