"""The visual encoder, Eq. 1."""

import torch
from torch import Tensor, nn

from alsonet.model.dropout import Dropout
from alsonet.model.linear import Linear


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
        projected = self.project(features.flatten(0, 1))
        transformed = torch.tanh(self.transform(projected))
        mixed = torch.lerp(transformed, projected, torch.sigmoid(self.gate(projected)))
        vectors: Tensor = self.norm(self.dropout(mixed))
        return vectors.view(-1, features.shape[1], vectors.shape[1])
