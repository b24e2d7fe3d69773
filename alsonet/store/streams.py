"""What holds for each of a clip's inputs."""

MAX_WIDTH = 65536
CATEGORY = "category"  # stored like a stream of one row, which holds each category's share
