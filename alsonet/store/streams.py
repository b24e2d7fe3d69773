"""What holds for each of a clip's inputs."""

from typing import Literal

Precision = Literal["auto", "float32"]  # `auto`: the fastest arithmetic that the machine has

MAX_WIDTH = 65536
CATEGORY = "category"  # stored like a stream of one row, which holds each category's share
