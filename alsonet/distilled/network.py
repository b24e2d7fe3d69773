"""ALSO-Net as `alsonet-distilled` has it: with topics, known triples and an expected CIDEr."""

from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from alsonet.model.encoder import StreamEncoder
from alsonet.model.layers import Linear
from alsonet.model.network import Network
from alsonet.model.settings import Architecture

SHARPNESS = 30.0  # times the cosine of a clip and a topic, as they start
TOPIC_GAIN = 10.0  # of what the topics add, beside the projection

CIDER_UNIT = 50.0  # of `cider_predictor`


class TopicEncoder(StreamEncoder):
    """It centres its input, and adds the values of the topics that match.

    `alsonet-plus` weighs thousands of clips by a sharp softmax, which a narrow linear layer cannot
    imitate. The topics are a layer of that kind, of a fixed size, and are learned.
    """

    centre: Tensor

    def __init__(self, feature_width: int, width: int, dropout: float, topics: int) -> None:
        super().__init__(feature_width, width, dropout)
        self.register_buffer("centre", torch.zeros(feature_width))
        self.has_topics = topics > 0
        if self.has_topics:
            self.topic_keys = Linear(feature_width, topics, bias=False)
            self.topic_values = Linear(topics, width, bias=False)

    @torch.no_grad()
    def start_from_topics(self, directions: Tensor) -> None:
        """[topics, feature width], each of length 1."""
        self.topic_keys.weight.copy_(directions * directions.shape[1] ** 0.5)
        self.topic_values.weight.copy_(3 * F.linear(directions, self.project.weight).T)

    def _projected(self, features: Tensor) -> Tensor:
        centred, count = features - self.centre, len(self.centre)
        scaled = centred * (centred.mean(1, True).square().mean(-1, True) + 1e-12).rsqrt()
        projected = self.project(scaled)
        if self.has_topics:
            matches = (self.topic_keys(scaled.mean(1)) * (SHARPNESS / count)).softmax(-1)
            projected = projected + TOPIC_GAIN * self.topic_values(matches)[:, None]
        flat: Tensor = projected.flatten(0, 1)
        return flat


class DistilledNetwork(Network):
    CHOSEN_VERB = 10.0  # it learns to obey that, and must tell it from a likely verb

    # What `paths.WordOrder` knows.
    word_triples: Tensor  # [triples, 3]
    class_triples: Tensor  # likewise
    word_classes: Tensor  # [vocabulary]

    def __init__(self, architecture: Architecture) -> None:
        assert architecture.distilled is not None
        self.sizes = architecture.distilled
        super().__init__(architecture)
        self.cider_predictor = nn.Linear(architecture.network.width, 1)
        zeros = partial(torch.zeros, dtype=torch.int32)
        self.register_buffer("word_triples", zeros(self.sizes.word_triples, 3))
        self.register_buffer("class_triples", zeros(self.sizes.class_triples, 3))
        self.register_buffer("word_classes", zeros(architecture.vocabulary_size))

    def expected_ciders(self, summaries: Tensor) -> Tensor:
        return F.relu(CIDER_UNIT * self.cider_predictor(summaries))

    def places_read(self, length: int) -> int:
        return self.architecture.max_length

    def _encoder(self, stream: str) -> StreamEncoder:
        streams, network = self.architecture.streams, self.architecture.network
        topics = self.sizes.topics if stream == min(streams) else 0  # appearance, if there is any
        return TopicEncoder(streams[stream], network.width, network.dropout, topics)
