"""Pretrained networks: the image tower, the text tower, motion, int8 and the hub."""
