"""What a captioner returns."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Result:
    caption: str
    confidence: float  # the geometric mean of `probabilities`
    words: tuple[str, ...]
    probabilities: tuple[float, ...]  # each word's, when it was written
    template: tuple[str, ...]  # the first pass, with "<mask>" in its gaps; empty for `beam`
    verbs: dict[str, float]  # the likeliest, in order; empty if the model predicts none
    expected_cider: float | None = None  # the lowest are the captions to check; plus and distilled
    runners_up: tuple[str, ...] = ()  # the next best captions, in order; `alsonet-plus` only
    reason: str | None = None  # why the caption is empty: the video shows nothing
    is_doubtful: bool = False  # the picture gives its nouns and verbs little support

    def __str__(self) -> str:
        return self.caption


@dataclass(frozen=True)
class Cue:
    """A span of a long video, in seconds on a player's clock."""

    start: float
    end: float
    caption: str
    expected_cider: float | None = field(default=None, compare=False)  # its spans' lowest
    is_doubtful: bool = field(default=False, compare=False)  # in any of its spans
