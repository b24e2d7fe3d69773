"""What holds for each of a clip's inputs."""

from typing import Literal

Precision = Literal["auto", "float32"]  # `auto`: the fastest arithmetic that the machine has

NONE = "none"  # in place of a backbone: the stream is switched off
MAX_WIDTH = 65536
CATEGORY = "category"  # stored like a stream of one vector, which holds each category's share
