"""The decoders' names and settings."""

from typing import Literal

from pydantic import Field

from alsonet.common.records import Record
from alsonet.model.settings import MAX_ALTERNATIVES

ParallelName = Literal["npd", "mp", "ef", "l2r", "mp-npd", "ef-npd", "l2r-npd"]
DecoderName = Literal["beam", ParallelName, "consensus", "path", "likeliest"]
# Those that only one of our own models has, and that model.
OWN_DECODERS = {
    "consensus": "alsonet-plus",
    "path": "alsonet-distilled",
    "likeliest": "alsonet-distilled",
}


class DecodeSettings(Record):
    candidates: int = Field(default=6, ge=1, le=32)  # lengths that the `npd` forms try
    alpha: float = 1.0  # a candidate's score is divided by length^alpha
    iterations: int = Field(default=5, ge=1, le=100)  # the passes of `mp` after the template
    words_per_pass: int = Field(default=1, ge=1)  # q of `ef` and `l2r`
    drop_repeats: bool = False  # ours: a parallel decoder writes "a a" as "a"
    beam_size: int = Field(default=5, ge=1, le=32)
    beam_alpha: float = 1.0
    alternatives: int = Field(default=3, ge=1, le=MAX_ALTERNATIVES)  # a place's, for `consensus`
    fluency: float = Field(default=40.0, ge=0)  # its weight of the mean log-probability
    teacher_weight: float = Field(default=16.0, ge=0)  # in place of that, with a phrasebook
