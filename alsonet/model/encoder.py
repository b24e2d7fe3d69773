"""The encoder, and the two predictors that read it: of verbs, and of a caption's length."""

import torch
from torch import Tensor, nn

from alsonet.model.layers import Dropout, Linear


class StreamEncoder(nn.Module):
    """Eq. 1: linear, highway gate, dropout, batch norm. [clips, K, features] -> [.., width]."""

    def __init__(self, feature_width: int, width: int, dropout: float) -> None:
        super().__init__()
        self.project = Linear(feature_width, width)
        self.transform = Linear(width, width)
        self.gate = Linear(width, width)
        self.dropout = Dropout(dropout)
        self.norm = nn.BatchNorm1d(width)

    def forward(self, features: Tensor) -> Tensor:
        projected = self._projected(features)
        transformed = torch.tanh(self.transform(projected))
        mixed = torch.lerp(transformed, projected, torch.sigmoid(self.gate(projected)))
        vectors: Tensor = self.norm(self.dropout(mixed))
        return vectors.view(-1, features.shape[1], vectors.shape[1])

    def _projected(self, features: Tensor) -> Tensor:
        projected: Tensor = self.project(features.flatten(0, 1))
        return projected


class ActionPredictor(nn.Module):
    """Eq. 2-3: the probability of each verb, and their projection."""

    def __init__(self, width: int, verb_count: int, raised_to: float = 1) -> None:
        super().__init__()
        self.raised_to = raised_to
        self.hidden = nn.Linear(width, width)
        self.classify = nn.Linear(width, verb_count)
        self.project = nn.Linear(verb_count, width, bias=False)

    def forward(self, pooled: Tensor, raised: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Verb logits [clips, verbs], and their probabilities projected to [clips, width].

        The verbs that `raised` marks, [verbs] or [clips, verbs], get the probability `raised_to`.
        """
        logits = self.classify(torch.relu(self.hidden(pooled)))
        probabilities = torch.sigmoid(logits)
        if raised is not None:
            probabilities = probabilities.masked_fill(raised, self.raised_to)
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
