"""The reserved name among a clip's inputs."""

CATEGORY = "category"  # stored like a stream of one row, which holds each category's share
