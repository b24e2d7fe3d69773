"""Chosen verbs (the paper's Fig. 2): raise them in the predicted actions, and pin them in place."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from torch import Tensor

from alsonet.model.decoder import Memory
from alsonet.model.network import Network
from alsonet.model.parallel import Draft
from alsonet.store.vocabulary import MASK, PAD, VIS


@dataclass(frozen=True)
class ChosenVerb:
    number: int | None  # in the verb list; None if it is too rare for the list
    forms: tuple[int, ...]  # the tokens of its inflections


@dataclass(frozen=True)
class Steering:
    network: Network
    verbs: Sequence[ChosenVerb]

    @property
    def raised(self) -> list[int]:
        return [verb.number for verb in self.verbs if verb.number is not None]

    def pin(self, memory: Sequence[Tensor], template: Draft) -> np.ndarray:
        """Write each verb's likeliest form in its best slot of each candidate. Marks the slots."""
        inside = template.tokens != PAD
        log_probs = self.network.log_probs(Memory(*memory), np.where(inside, VIS, PAD), inside)
        pinned = np.zeros(inside.shape, bool)
        clips, candidates = np.indices(inside.shape[:2])
        for verb in self.verbs:
            scores = np.full((*inside.shape, len(verb.forms)), -np.inf, np.float32)
            scores[inside] = log_probs[:, list(verb.forms)].cpu().numpy()
            scores[pinned] = -np.inf
            slots = clips, candidates, scores.max(-1).argmax(-1)
            # Clear any other copy of the verb: a template often has its likeliest word twice.
            template.tokens[np.isin(template.tokens, verb.forms) & ~pinned] = MASK
            template.tokens[slots] = np.array(verb.forms)[scores[slots].argmax(-1)]
            template.log_probs[slots] = scores[slots].max(-1)
            pinned[slots] = True
        return pinned
